"""Bicep's syntax.

tree-sitter-bicep parses the expressions. It refuses much of today's language, such as `resourceInput<...>`, typed
variables and parameter files, and takes no notice of line ends. So a file is first cut into tokens and declarations,
and each expression is respelt in the part of the language that the grammar reads correctly.
"""
