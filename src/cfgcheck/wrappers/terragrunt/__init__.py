"""Terragrunt's files, evaluated into a launch of the Terraform reader."""

TOOL = "Terragrunt"
