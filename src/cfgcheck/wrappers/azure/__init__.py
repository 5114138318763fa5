"""Azure deployments, in ARM templates or in Bicep: one evaluator, and one reading of resources."""
