"""Discovery, scheduling, configuration, suppression, baselines and fixes."""
