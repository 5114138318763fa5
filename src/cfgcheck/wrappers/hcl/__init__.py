"""Evaluating HCL."""
