"""The findings that are made while a template is rendered."""
