"""A wrapper in which a scanner controls the gaze, and the agent everything else."""

from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from predictive_agent._utils.arrays import Array, FloatArray
from predictive_agent.envs.fovea.wrapper import NO_GAZE_ACTION
from predictive_agent.vision.gaze import Gaze
from predictive_agent.vision.scanners import Scanner
from predictive_agent.vision.sketch import SAMPLE_SPACING

CONTINUE_ACTION = 0


class Scanning(gym.Wrapper[Array, Any, Array, Any], gym.utils.RecordConstructorArgs):
    """Lets `scanner` move the eye, one glimpse a step. `info["gaze"]` is the position of the glimpse.

    Over a `Fovea` wrapper, the agent keeps the environment's own actions. Over a fovea task, its actions are
    "look on", which continues the scan, and then the task's answers.
    """

    def __init__(self, env: gym.Env[Array, Any], scanner: Scanner) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, scanner=scanner)
        gym.Wrapper.__init__(self, env)
        self.gaze = Gaze(env)
        self.scanner = scanner
        self.metadata = {
            key: value for key, value in env.metadata.items() if key not in ("keys", "gaze_names")
        }
        inner_space = env.action_space
        if isinstance(inner_space, spaces.MultiDiscrete):
            self.action_space = spaces.Discrete(inner_space.nvec[0], start=inner_space.start[0])
        elif isinstance(inner_space, spaces.Tuple):
            self.action_space = inner_space[0]
        else:
            answer_names = [self.gaze.action_names[action] for action in self.gaze.answer_actions]
            self.action_space = spaces.Discrete(1 + len(answer_names))
            self.metadata["action_names"] = ["look on", *answer_names]
        self._glimpse: FloatArray | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self.gaze.reset()
        self.scanner.reset()
        self._glimpse = self.gaze.decode_glimpse(observation)
        return observation, self._extend_info(info)

    def step(self, action: Any) -> tuple[Array, SupportsFloat, bool, bool, dict[str, Any]]:
        if isinstance(self.action_space, spaces.Discrete) and not self.action_space.contains(action):
            raise ValueError(f"Action {action!r} is outside the action space, {self.action_space}")
        if self._glimpse is None:
            raise gym.error.ResetNeeded("No episode is running: call reset() before step()")
        inner_action = self._select_inner_action(action, self._glimpse)
        observation, reward, terminated, truncated, info = self.env.step(inner_action)
        self._glimpse = self.gaze.decode_glimpse(observation)
        return observation, reward, terminated, truncated, self._extend_info(info)

    def _select_inner_action(self, action: Any, glimpse: FloatArray) -> Any:
        """Return the action of the wrapped environment, and advance the gaze unless that is an answer."""
        if not self.gaze.has_paired_actions and action != CONTINUE_ACTION:
            return self.gaze.answer_actions[int(action) - 1]
        x, y = self.gaze.position
        gaze_action = self.gaze.move_towards(self.scanner.aim((x, y), glimpse))
        if self.gaze.has_paired_actions:
            return action, NO_GAZE_ACTION if gaze_action is None else gaze_action
        if gaze_action is None:  # a fovea task has no no-op, so the eye makes its shortest shift
            return self.gaze.move_towards((x + SAMPLE_SPACING, y))
        return gaze_action

    def _extend_info(self, info: dict[str, Any]) -> dict[str, Any]:
        return {**info, "gaze": np.array(self.gaze.position)}
