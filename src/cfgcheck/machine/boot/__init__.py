"""Playing a machine's documents in boot order."""
