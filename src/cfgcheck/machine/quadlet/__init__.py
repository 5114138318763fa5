"""Podman's Quadlet files, and the services that its generator makes of them."""
