"""Gymnasium spaces as arrays: observations as rows of channels, and actions as indices."""
