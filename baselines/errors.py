"""Errors in the user's input."""


class UsageError(ValueError):
    """An invalid id, name, path or number. The command line prints the message without a traceback."""


class UnsupportedTaskError(UsageError):
    """An agent cannot run on the task, or the task lacks a reference policy or a render mode.

    A comparison skips that pair of agent and task, and prints the message.
    """


class EnvOutputError(UsageError):
    """An environment returned an observation, a reward or an action mask that cannot be read."""
