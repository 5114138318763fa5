"""One module for each wrapper, whose `FORMAT` says how its files are recognised and read.

Every run imports them all, so each imports its reader only when it has a file to read.
"""
