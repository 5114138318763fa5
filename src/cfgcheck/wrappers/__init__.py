"""Wrappers around user-data, evaluated into instances, ingress rules and payloads."""
