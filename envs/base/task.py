"""The interface of a task. `TaskEnv` and `TaskVectorEnv` turn any task into a Gymnasium environment."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import load_env_creator

from predictive_agent._utils import checks
from predictive_agent._utils.arrays import Array, BoolArray, FloatArray, IntArray, Record, RecordArray
from predictive_agent.envs.rendering import canvas

if TYPE_CHECKING:
    from predictive_agent.envs.base.kernel import Kernel

NO_TIME_LIMIT = -1  # as in `gym.make`

Policy = Callable[[Array], Any]
"""Maps each observation of one episode, in order, to an action. It may keep state between calls."""


class Task(ABC):
    """The rules, spaces, rendering and reference policy of one kind of environment.

    A task holds no episode: its methods take `states`, of shape (env_count,), or one `state` from that array.
    Rules receive an action as one integer, its index. `MultiDiscrete` actions are indexed in row-major order,
    and `action_names` and `keys` use the same indices.
    """

    kernel: ClassVar[Kernel]  # from `build_kernel`
    state: ClassVar[np.dtype]  # from `state_dtype`
    info_fields: ClassVar[tuple[str, ...]] = ()  # the fields of the state that `info` reports
    render_modes: ClassVar[tuple[str, ...]] = ("human", "rgb_array")
    render_fps: ClassVar[int] = 10

    options: RecordArray = np.zeros(1)  # the scalars that the rules read, from `constants`
    table: Array = np.zeros(1)  # the constant array that the rules read, such as a curve or a word list
    observation_space: spaces.Space[Array]
    action_space: spaces.Discrete | spaces.MultiDiscrete
    channel_names: Sequence[str]
    action_names: Sequence[str]
    keys: dict[str, int]  # keyboard key to action index

    @abstractmethod
    def reference(self, state: Record) -> Policy:
        """Return a scripted policy for one episode. Only tasks with a retina read the live `state`."""

    @abstractmethod
    def draw(self, state: Record, observation: Array) -> canvas.Canvas:
        """Draw the state beside the observation."""

    def draw_observation(self, observation: Array) -> canvas.Panel:
        """Draw the name and the value of each channel."""
        return canvas.create_table_panel(self.channel_names, observation)

    def render_text(self, state: Record) -> str:
        """Format the state as text. Tasks that list `ansi` in `render_modes` implement it."""
        raise NotImplementedError

    def render(self, render_mode: str, state: Record, observation: Array) -> Any:
        if render_mode == "ansi":
            return self.render_text(state)
        return self.draw(state, observation).to_array()

    def create_metadata(self, render_mode: str | None) -> dict[str, Any]:
        """Validate `render_mode`, and return the `metadata` of an environment that runs this task."""
        if render_mode is not None:
            checks.check_choice("render_mode", render_mode, self.render_modes)
        return {
            "render_modes": list(self.render_modes),
            "render_fps": self.render_fps,
            "channel_names": list(self.channel_names),
            "action_names": list(self.action_names),
            "keys": dict(self.keys),
        }

    def create_states(self, env_count: int) -> RecordArray:
        """Return zeroed states whose generators are seeded from the system's entropy."""
        states = np.zeros(env_count, self.state)
        states["rng_state"] = np.random.SeedSequence().generate_state(env_count, np.uint64)
        return states

    def reset_states(
        self, states: RecordArray, reset_mask: BoolArray, seeds: Sequence[int | None] = ()
    ) -> Array:
        """Begin an episode where `reset_mask` is set. Return all observations: (env_count, channel_count)."""
        if seeds:
            rng_states = states["rng_state"].copy()  # so that an invalid seed changes no state
            for env_index, seed in enumerate(seeds):
                if seed is not None and reset_mask[env_index]:
                    rng_states[env_index] = np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]
            states["rng_state"] = rng_states
        observations = np.empty((len(states), len(self.channel_names)), self.observation_space.dtype)
        self.kernel.reset(states, self.options, self.table, reset_mask, observations)
        return observations

    def step_states(
        self, states: RecordArray, actions: Any, max_episode_steps: int = NO_TIME_LIMIT
    ) -> tuple[Array, FloatArray, BoolArray, BoolArray]:
        """Step each environment, or reset it if it is done, as in Gymnasium's next-step autoreset.

        Return the observations, the rewards, `terminated` and `truncated`, with one row for each environment.
        """
        env_count = len(states)
        action_count = len(self.action_names)
        action_indices = self._encode_actions(actions, env_count)
        outputs = (
            np.empty((env_count, len(self.channel_names)), self.observation_space.dtype),
            np.empty(env_count),
            np.empty(env_count, np.bool_),
            np.empty(env_count, np.bool_),
        )
        are_actions_valid = self.kernel.step_batch(
            states, self.options, self.table, action_indices, action_count, max_episode_steps, outputs
        )
        if not are_actions_valid:
            is_invalid = (action_indices < 0) | (action_indices >= action_count)
            raise self.create_action_error(np.asarray(actions)[is_invalid][0])
        return outputs

    def observe_states(self, states: RecordArray) -> Array:
        """Return the observations, of shape (env_count, channel_count), without changing `states`."""
        return self.reset_states(states, np.zeros(len(states), np.bool_))

    def encode_action(self, action: Any) -> int:
        """Return the index of `action`. The caller checks that it is in [0, `len(action_names)`)."""
        components = self._check_action_array(action, ()).tolist()
        if isinstance(self.action_space, spaces.Discrete):
            return components
        return self.kernel.ravel_action(components, self.action_space.nvec.tolist())

    def decode_action(self, action_index: int) -> Any:
        """Return the element of the action space that has this index."""
        if isinstance(self.action_space, spaces.Discrete):
            return action_index
        return np.array(np.unravel_index(action_index, tuple(self.action_space.nvec)))

    def create_action_error(self, action: Any) -> ValueError:
        return ValueError(f"Action {action} is outside the action space, {self.action_space}")

    def _encode_actions(self, actions: Any, env_count: int) -> IntArray:
        array = self._check_action_array(actions, (env_count,)).astype(np.int64, order="C", copy=False)
        if isinstance(self.action_space, spaces.Discrete):
            return array
        action_indices = np.empty(env_count, np.int64)
        self.kernel.ravel_actions(array, self.action_space.nvec, action_indices)
        return action_indices

    def _check_action_array(self, actions: Any, batch_shape: tuple[int, ...]) -> IntArray:
        array = np.asarray(actions)
        expected_shape = batch_shape + (self.action_space.shape or ())
        if array.dtype.kind not in "iu" or array.shape != expected_shape:
            raise ValueError(
                f"Actions in {self.action_space} must be integers of shape {expected_shape}, "
                f"not {array.dtype} of shape {array.shape}"
            )
        return array


def bind_keys(keys: str) -> dict[str, int]:
    """Return a value for `Task.keys` that binds the characters of `keys` to actions 0, 1, 2 and so on."""
    return {key: action_index for action_index, key in enumerate(keys)}


def load_task(entry_point: str, kwargs: dict[str, Any]) -> Task:
    """Import the class or factory at `entry_point`, given as `module:name`, and call it with `kwargs`."""
    factory: Any = load_env_creator(entry_point)
    return factory(**kwargs)
