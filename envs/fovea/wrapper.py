"""`Fovea`: the eye as a wrapper, for any environment whose observations are images."""

from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from predictive_agent._utils.arrays import Array
from predictive_agent.envs.fovea.dataset import Dataset
from predictive_agent.envs.fovea.pictures import FoveaPictures

NO_GAZE_ACTION = 0


class Fovea(gym.Wrapper[Array, Any, Array, Any], gym.utils.RecordConstructorArgs):
    """Shows an environment's images through the retina of `FoveaShapes`, which the agent moves.

    Images are `uint8`, of shape (height, width), or (height, width, 1 or 3). An action is a pair: the
    environment's own action, and a gaze action, indexed as in `metadata["gaze_names"]` with 0 for none. Both
    happen in the same step. The pair is a `MultiDiscrete` if the environment's actions are `Discrete`, and
    otherwise a `Tuple`. The gaze starts each episode at the image's center, and cannot leave the image.

    `levels`, `colour` and `zoom` are as in `FoveaShapes`. Without colour, the default is 16 levels.
    """

    def __init__(
        self, env: gym.Env[Array, Any], levels: int | None = None, colour: bool = False, zoom: bool = False
    ) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, levels=levels, colour=colour, zoom=zoom)
        gym.Wrapper.__init__(self, env)
        image_space = env.observation_space
        shape = image_space.shape or ()
        if image_space.dtype != np.uint8 or len(shape) < 2 or shape[2:] not in ((), (1,), (3,)):
            raise ValueError(
                "Fovea needs uint8 images of shape (height, width) or (height, width, 1 or 3), "
                f"not {image_space}"
            )
        self._image_shape = shape
        if levels is None:
            levels = 2 if colour else 16

        # The task's data set is one image without a label, which each new observation overwrites.
        blank_image = np.atleast_3d(np.zeros(shape, np.uint8))
        samples = np.zeros((1, blank_image.size + 1), np.uint8)  # each frame overwrites this one image
        dataset = Dataset(samples, blank_image.shape, label_names=[])
        self._task = FoveaPictures(dataset, offset=0, levels=levels, colour=colour, zoom=zoom)
        self._states = self._task.create_states(1)
        self._gaze_names = ["still", *self._task.action_names]

        self.observation_space = self._task.observation_space
        env_actions = env.action_space
        gaze_action_count = len(self._gaze_names)
        if isinstance(env_actions, spaces.Discrete):
            self.action_space = spaces.MultiDiscrete(
                [int(env_actions.n), gaze_action_count], start=[int(env_actions.start), 0]
            )
        else:
            self.action_space = spaces.Tuple((env_actions, spaces.Discrete(gaze_action_count)))
        # The action names and keys of `env` describe an action space that the wrapper replaces.
        self.metadata = {
            **{name: value for name, value in env.metadata.items() if name not in ("action_names", "keys")},
            "channel_names": list(self._task.channel_names),
            "gaze_names": self._gaze_names,
        }

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        image, info = self.env.reset(seed=seed, options=options)
        self._task.reset_states(self._states, np.ones(1, np.bool_))
        return self._observe_image(image), info

    def step(self, action: Any) -> tuple[Array, SupportsFloat, bool, bool, dict[str, Any]]:
        env_action, gaze_action = self._split_action(action)
        image, reward, terminated, truncated, info = self.env.step(env_action)
        if gaze_action != NO_GAZE_ACTION:
            self._task.step_states(self._states, [gaze_action - 1])
            for field, extent in zip(("gaze_y", "gaze_x"), self._image_shape[:2], strict=True):
                self._states[field] = self._states[field].clip(-extent / 2, extent / 2)
        return self._observe_image(image), reward, terminated, truncated, info

    def _split_action(self, action: Any) -> tuple[Any, int]:
        is_pair = (isinstance(action, tuple | list) and len(action) == 2) or np.shape(action) == (2,)
        if not is_pair or not spaces.Discrete(len(self._gaze_names)).contains(action[1]):
            raise ValueError(f"Action {action!r} is outside the action space, {self.action_space}")
        return action[0], int(action[1])

    def _observe_image(self, image: Array) -> Array:
        if np.shape(image) != self._image_shape:
            raise ValueError(
                f"The environment returned an image of shape {np.shape(image)}, not {self._image_shape}"
            )
        self._task.table[0, :-1] = np.ravel(image)
        return self._task.observe_states(self._states)[0]
