"""The output formats. Each is a function `as_NAME(report, colour) -> str`, imported when it is asked for."""

FORMATS = {"text": "terminal", "concise": "terminal", "json": "json"}
"""Each format's module."""
