"""Source files, and text that remembers where it came from."""
