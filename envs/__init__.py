"""Gymnasium environments with compiled rules. Importing the package registers them."""

# Numba's cache records module names, so a file that is imported under two names corrupts it.
if __name__ != "predictive_agent.envs":
    raise ImportError(
        f"This directory installs as 'predictive_agent.envs' and cannot be imported as {__name__!r}. "
        "Write 'from predictive_agent import envs'."
    )

from typing import TYPE_CHECKING, Any

from predictive_agent._utils import checks
from predictive_agent.envs.base.single_env import reference_policy
from predictive_agent.envs.registry import ENV_IDS, NAMESPACE, register_envs

if TYPE_CHECKING:
    from predictive_agent.envs.base import chance
    from predictive_agent.envs.fovea.wrapper import Fovea

__all__ = ["ENV_IDS", "NAMESPACE", "Fovea", "chance", "checks", "reference_policy"]

register_envs()


def __getattr__(name: str) -> Any:
    """Import the exports that define compiled code on first use, since most programs need neither."""
    if name == "Fovea":
        from predictive_agent.envs.fovea.wrapper import Fovea

        return Fovea
    if name == "chance":
        from predictive_agent.envs.base import chance

        return chance
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
