"""What follows from a machine's facts, worked out when a rule asks."""
