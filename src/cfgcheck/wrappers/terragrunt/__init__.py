"""Terragrunt's files, evaluated into a launch of the Terraform reader."""

TOOL = "Terragrunt"
UNIT_FILE = "terragrunt.hcl"
