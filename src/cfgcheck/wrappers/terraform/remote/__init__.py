"""Modules from a registry or from git: the copy that `terraform init` left, or else an outline of our own."""
