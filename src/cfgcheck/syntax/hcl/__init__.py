"""HCL, the syntax of Terraform, in its native and its JSON form."""
