"""Grid worlds in which the agent picks up objects and delivers them."""
