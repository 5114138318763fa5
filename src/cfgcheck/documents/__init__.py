"""What a machine is handed (cloud-config, MIME, Ignition, units, scripts), whoever wrapped it."""
