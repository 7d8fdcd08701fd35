"""Statistics, tables and figures computed from stored results."""
