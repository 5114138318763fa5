"""What Bicep adds to a deployment: the files that it loads, its modules and its files of parameters."""
