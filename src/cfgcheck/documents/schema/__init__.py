"""Validating a document against its schema, and what each violation means at boot."""
