"""Tasks in which the agent intercepts a target."""
