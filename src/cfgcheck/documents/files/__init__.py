"""One module for each grammar of a file that is written to the machine."""
