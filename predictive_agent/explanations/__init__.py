"""Explanations of single decisions, and the dynamics model as readable rules."""
