"""systemd's unit and network files: their names, directives and values."""
