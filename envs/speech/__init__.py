"""Turn-taking tasks in which the agent repeats or answers a teacher."""
