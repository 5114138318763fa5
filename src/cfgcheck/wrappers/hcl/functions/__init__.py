"""The built-in functions, as Terraform has them. Other tools that read HCL take most from the same library."""
