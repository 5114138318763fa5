"""Templates that nobody has filled in: Jinja, Go, ERB, Terraform and envsubst."""
