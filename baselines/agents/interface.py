"""The interface that an agent needs to be trained, evaluated and compared."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

type Hyperparameters = dict[str, Any]
"""An agent's settings by name, as JSON values."""

type Callback = Callable[[Any, float | None], bool | None]
"""Takes the agent, and the return of a finished episode or None. Returning False stops training."""


class Agent(Protocol):
    """The part of `PredictiveAgent`'s interface that the baselines share."""

    @property
    def steps(self) -> int:
        """The number of transitions learned from."""

    def learn(self, steps: int, *, callback: Callback | None = None) -> object:
        """Train for `steps` transitions, calling `callback` whenever the policy may have changed."""

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Any, Any]:
        """Return actions and the next policy state for a batch of the environment's own observations.

        If the method has a parameter `action_masks`, it gets the masks of an environment that provides them.
        """

    def save(self, path: Path) -> object:
        """Write all that `predict` needs."""
