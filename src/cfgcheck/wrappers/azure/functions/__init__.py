"""The template functions of Azure Resource Manager that user-data and firewall rules are built with."""
