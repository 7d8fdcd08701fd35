"""Diagnostic tasks. Each isolates one ability, and its first argument sets the difficulty."""
