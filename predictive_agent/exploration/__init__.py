"""Exploration bonuses, and the schedule of their scales."""
