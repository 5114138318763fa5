"""The built-in rules, one module a topic. They import only `cfgcheck.api`."""
