"""Evaluating HCL expressions, with unknowns."""
