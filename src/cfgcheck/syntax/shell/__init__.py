"""Shell scripts: POSIX sh, and what bash adds."""
