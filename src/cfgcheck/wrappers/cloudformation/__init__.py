"""CloudFormation templates, evaluated as far as user-data, cfn-init and security groups need."""
