"""Terraform and OpenTofu modules, evaluated without running either and without reading state."""
