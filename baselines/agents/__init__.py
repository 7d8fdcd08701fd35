"""The baseline agents and their hyperparameters. `registry` lists every agent that can be benchmarked."""
