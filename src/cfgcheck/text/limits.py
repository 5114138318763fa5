"""Bounds on hostile or accidental input. docs/limits.md lists them for users."""

FILE_BYTES = 4 * 1024 * 1024
TEXT_CHARACTERS = 8 * 1024 * 1024
DECOMPRESSED_BYTES = 4 * 1024 * 1024
NESTING = 100
ALIAS_NODES = 100_000
WRAPPING_LAYERS = 16
EVALUATION_STEPS = 300_000
