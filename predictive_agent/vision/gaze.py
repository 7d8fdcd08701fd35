"""Gaze control by dead reckoning, and the decoding of a retina's observations."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from predictive_agent._utils.arrays import FloatArray
from predictive_agent.envs.fovea.eye import GAZE_ACTION_NAMES, GAZE_SHIFTS, STRIDES
from predictive_agent.envs.fovea.retina import ACTIVATION_THRESHOLD, CELLS

type GazePosition = tuple[float, float]
"""(x, y) in pixels right of and below the episode's first glimpse."""

LOWER_BOUND, ESTIMATE, UPPER_BOUND = range(3)
"""The columns of a glimpse, which has a row of intensities for each cell of the retina."""

EYE_ACTION_NAMES = (*GAZE_ACTION_NAMES, "zoom in", "zoom out")
_SHIFTS = [(float(x), float(y)) for x, y in GAZE_SHIFTS]


class Gaze:
    """Controls the eye of a fovea task or of a `Fovea` wrapper, and tracks its position from its actions alone.

    It never rotates or zooms the eye, so that all glimpses lie on one lattice.
    """

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        self.has_paired_actions = "gaze_names" in env.metadata
        """Whether an action is a pair of the environment's own and a gaze action, as under `Fovea`."""
        names_key = "gaze_names" if self.has_paired_actions else "action_names"
        self.action_names: list[str] = env.metadata.get(names_key, [])
        space = env.observation_space
        self.has_color = space.shape == (3 * len(CELLS),)
        has_retina = self.has_color or space.shape == (len(CELLS),)
        if not has_retina or not set(GAZE_ACTION_NAMES) <= set(self.action_names):
            raise ValueError(
                f"env must be a fovea task, or be wrapped in predictive_agent.envs.Fovea, not {env}"
            )
        self.level_count = int(space.high.max()) + 1 if isinstance(space, spaces.Box) else 2
        self.answer_actions = [
            action for action, name in enumerate(self.action_names) if name not in EYE_ACTION_NAMES
        ]
        """The actions of a fovea task that do not move the eye."""
        self._shift_actions = [self.action_names.index(name) for name in GAZE_ACTION_NAMES[: len(_SHIFTS)]]
        self.reset()

    def reset(self) -> None:
        self.position: GazePosition = (0.0, 0.0)

    def move_towards(self, target: GazePosition) -> int | None:
        """Shift `position` towards `target` and return the action that does so, or None if it is near enough."""
        x, y = self.position
        offset_x = target[0] - x
        offset_y = target[1] - y
        if max(abs(offset_x), abs(offset_y)) <= STRIDES[0] / 2:
            return None
        squared_errors = [
            (offset_x - shift_x) ** 2 + (offset_y - shift_y) ** 2 for shift_x, shift_y in _SHIFTS
        ]
        index = squared_errors.index(min(squared_errors))
        shift_x, shift_y = _SHIFTS[index]
        self.position = (x + shift_x, y + shift_y)
        return self._shift_actions[index]

    def decode_glimpse(self, observation: Any) -> FloatArray:
        """Return the lower bound, estimate and upper bound of each cell's intensity, of shape (32, 3)."""
        levels = np.reshape(observation, (len(CELLS), -1)).mean(axis=1)[:, None]
        if self.level_count == 2:
            return np.where(levels > 0, (ACTIVATION_THRESHOLD, 1.0, 1.0), (0.0, 0.0, ACTIVATION_THRESHOLD))
        return ((levels + (-0.5, 0.0, 0.5)) / (self.level_count - 1)).clip(0, 1)
