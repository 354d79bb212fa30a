"""A finished run, read back for review and for the report."""
