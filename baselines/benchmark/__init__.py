"""Training and evaluating agents: single runs, comparisons and hyperparameter searches."""
