"""From resources to instances, their user-data and their firewalls."""
