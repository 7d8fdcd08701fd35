"""Features and their selection. A *feature* is one channel at one lag; a *state* is the selected features' values."""
