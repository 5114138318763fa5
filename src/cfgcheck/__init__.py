"""A linter for a machine's boot configuration. The public API is `cfgcheck.api`."""

__version__ = "0.2.0"
