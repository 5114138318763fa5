"""What every layer shares: findings, the files of a run, and the state of one reading."""
