"""What a run is asked to do: its settings, the configuration file, targets and variables."""
