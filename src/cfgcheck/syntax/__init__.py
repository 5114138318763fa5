"""Readers of YAML, JSON, HCL, unit files, shell and templates. They keep positions and know no meaning."""
