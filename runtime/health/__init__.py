"""Noticing when silence would no longer mean that all is well."""
