"""Packer's templates in HCL: each source of a build is a machine, with its user-data or seed and its provisioners."""
