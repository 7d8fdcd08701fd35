"""Sparse MDPs: their construction from transitions and from the dynamics model, and their solution."""
