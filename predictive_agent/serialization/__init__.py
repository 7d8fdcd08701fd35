"""The formats of saved files, and their validation on loading."""
