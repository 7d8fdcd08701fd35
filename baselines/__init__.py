"""Baselines, and the means to train, evaluate and compare any agent on any Gymnasium task.

Each part imports only from those above it:

    errors, batches, imports, action_components    shared by all parts
    checked_env, env_factory, env_pool, tasks      creating, validating and closing environments
    agents/                                        the baselines, and the table of all agents
    benchmark/                                     training, evaluation, comparisons, tuning, and their files
    reporting/                                     statistics, tables, learning curves and the HTML report

`tuned/` holds the results of the hyperparameter searches that ship with the package.
"""

if __name__ != "predictive_agent.baselines":
    # Under a second name every class, and every entry of numba's cache, would exist twice.
    raise ImportError(f"Import this package as 'predictive_agent.baselines', not as {__name__!r}.")
