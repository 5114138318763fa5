"""What an EKS node makes of its user-data: nodeadm's NodeConfig, or Bottlerocket's settings."""
