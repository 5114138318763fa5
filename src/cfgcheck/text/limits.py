"""Bounds on hostile or accidental input. docs/usage.md lists them for users."""

FILE_BYTES = 4 * 1024 * 1024
TEXT_CHARACTERS = 8 * 1024 * 1024
DECOMPRESSED_BYTES = 4 * 1024 * 1024
"""For all the blobs of one file together."""
NESTING = 100
ALIAS_NODES = 100_000
WRAPPING_LAYERS = 16
EVALUATION_DEPTH = 400
"""Expressions within expressions, references included; each level takes up to ten of Python's frames."""
EVALUATION_STEPS = 300_000
COMMANDS = 10_000
"""In one script, and followed on one machine."""
VALUES = 100_000
"""In one YAML, JSON or HCL text. Each escape and each further line of a string counts as one, an HCL block as 20."""
TOKENS = 60_000
"""In one document, such as a cloud-config, a script or a unit. A token is a word, any other sign, or a line end."""
WORKSPACE_TOKENS = 250_000
"""For all the machines of one module, template or file. Each machine, command and value adds some."""
UNIT_TOKENS = 60_000
"""In all the units of one machine. A file counts for each unit that it applies to."""
EXPANDED_WORDS = 100_000
"""That the variables in one machine's scripts expand to."""
FINDINGS = 2_000
"""Of one rule in one module, template or file; and violations of a schema in one document."""
ORDERING_STEPS = 1_000_000
"""Orderings between units that are looked at, on one machine."""
RESCANNED_CHARACTERS = 100_000
"""Of a cloud-config that PyYAML's own scanner, some fifty times slower than libyaml's, may read differently."""
SUPPRESSIONS = 5_000
"""In one file."""
