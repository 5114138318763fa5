"""YAML, read as cloud-init reads it."""
