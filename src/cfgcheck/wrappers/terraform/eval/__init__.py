"""What Terraform adds to HCL: variables, locals, resources and modules, as values."""
