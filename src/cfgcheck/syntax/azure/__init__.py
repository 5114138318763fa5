"""The tree that ARM templates and Bicep files are both read into, and the parser for ARM."""
