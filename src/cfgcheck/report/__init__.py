"""How results, machines and rules are printed."""
