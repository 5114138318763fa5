"""The findings that only Terraform's reader can make."""
