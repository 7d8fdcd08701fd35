"""Acting: the actor, the state of `predict`, and the loops that step environments."""
