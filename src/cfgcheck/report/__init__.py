"""The output formats. Each is a function `as_NAME(report, painter) -> str`, imported when it is asked for."""

FORMATS = {
    "text": "terminal",
    "concise": "terminal",
    "json": "json",
    "sarif": "sarif",
    "github": "ci",
    "gitlab": "ci",
    "junit": "ci",
}
"""Each format's module."""
