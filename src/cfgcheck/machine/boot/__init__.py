"""Simulating a boot: applying a machine's documents in the order that its boot would."""
