"""Stable-Baselines3's algorithms behind the `Agent` interface."""

import copy
import json
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self
from unittest.mock import patch

import numpy as np
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO, SAC
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.running_mean_std import RunningMeanStd

from predictive_agent._utils.arrays import Array
from predictive_agent.baselines.agents.action_decoders import ActionDecoder, OutputKind, create_decoder
from predictive_agent.baselines.agents.feature_env import FeatureVecEnv
from predictive_agent.baselines.agents.features import FeatureBatch, FeatureEncoder
from predictive_agent.baselines.agents.interface import Callback, Hyperparameters
from predictive_agent.baselines.agents.normalization import RobustVecNormalize
from predictive_agent.baselines.agents.presets import DEFAULT_SETTINGS, WRAPPER_SETTINGS, apply_overrides
from predictive_agent.baselines.batches import stack_values, unstack_batch
from predictive_agent.baselines.errors import UnsupportedTaskError
from predictive_agent.baselines.tasks import BenchmarkSpec
from predictive_agent.rollout.masks import INFO_KEY

ENV_SEED_STRIDE = 1_000  # environment i gets seed + i, so runs with consecutive seeds would share episodes
SAMPLE_EPISODE_COUNT = 5  # resets from which the input offsets and the layout of the action masks are taken
MAX_CACHED_OUTPUTS = 256
FORMAT_VERSION = 2  # a file of format 1 has no "format" array, and its policy treats an integer Box as real
# Each agent's algorithm, and the outputs that its policy can have.
ALGORITHMS: dict[str, tuple[Any, OutputKind]] = {
    "ppo": (PPO, OutputKind.ANY),
    "ppo-stack": (PPO, OutputKind.ANY),
    "ppo-lstm": (RecurrentPPO, OutputKind.ANY),
    "ppo-mask": (MaskablePPO, OutputKind.CATEGORICAL),
    "a2c": (A2C, OutputKind.ANY),
    "dqn": (DQN, OutputKind.ONE_CATEGORY),
    "sac": (SAC, OutputKind.CONTINUOUS),
}


class PolicyState(NamedTuple):
    """What `NeuralAgent.predict` carries from one step to the next."""

    features: FeatureBatch
    outputs: Array  # shape (batch_size, *output_space.shape)
    lstm_state: Any  # None for a feedforward policy
    rng_state: torch.Tensor
    output_cache: dict[tuple[int, bytes], Array]  # by training steps and inputs; see `_get_cache_key`


class NeuralAgent:
    """An algorithm together with its input encoding, so that it takes the environment's own observations."""

    def __init__(
        self,
        agent_name: str,
        task: BenchmarkSpec,
        seed: int,
        settings: Hyperparameters,
        format_version: int = FORMAT_VERSION,
    ) -> None:
        torch.set_num_threads(1)  # more threads only slow networks this small
        algorithm, output_kind = ALGORITHMS[agent_name]
        self._observation_space, self._action_space = task.get_spaces()
        sample_observations, sample_mask = _sample_initial_steps(task)
        self._uses_masks = algorithm is MaskablePPO and not task.is_builtin
        decoder = create_decoder(
            self._action_space, output_kind, sample_mask if self._uses_masks else None, format_version
        )
        if decoder is None:
            space_name = type(self._action_space).__name__
            raise UnsupportedTaskError(
                f"{agent_name} does not support the {space_name} actions of {task.name}"
            )
        self._decoder: ActionDecoder = decoder
        settings = apply_overrides(agent_name, DEFAULT_SETTINGS[agent_name], settings)
        if task.single_instance:
            settings = _convert_to_one_env(settings)
        self.settings = settings
        self.steps = 0
        self._shares_env = task.single_instance
        self._anneal_end = settings["anneal_steps"]  # the value of `steps` at which the schedules end
        self._encoder = FeatureEncoder(
            self._observation_space, decoder.output_space, settings["history"], settings["one_hot"]
        )
        if sample_observations:
            self._encoder.observation_encoder.fit_offsets(sample_observations)
        self._env = RobustVecNormalize(
            FeatureVecEnv(task, settings["n_envs"], self._encoder, decoder),
            norm_obs=settings["normalize"],
            norm_reward=settings["normalize_reward"],
            gamma=settings["gamma"],
        )
        self.model = self._create_model(algorithm, seed)
        self._env.seed(seed * ENV_SEED_STRIDE)
        self.model.set_logger(Logger(None, []))  # the default logger leaves a temporary directory behind

    def _create_model(self, algorithm: Any, seed: int) -> Any:
        kwargs = {name: value for name, value in self.settings.items() if name not in WRAPPER_SETTINGS}
        policy_kwargs = _pop_policy_kwargs(kwargs, algorithm)
        # Schedules count steps, not fractions of the budget, so that a larger budget does not slow learning.
        anneal_steps = kwargs.pop("anneal_steps")
        exploration_steps = kwargs.pop("exploration_steps", None)
        if anneal_steps:
            for name in kwargs.keys() & {"learning_rate", "clip_range"}:
                kwargs[name] = self._create_linear_decay(kwargs[name])
        policy_name = "MlpLstmPolicy" if algorithm is RecurrentPPO else "MlpPolicy"
        model = algorithm(
            policy_name, self._env, policy_kwargs=policy_kwargs, seed=seed, device="cpu", **kwargs
        )
        if exploration_steps:
            epsilons = (1.0, self.settings["exploration_final_eps"])
            model.exploration_schedule = lambda _: float(
                np.interp(self.steps, (0, exploration_steps), epsilons)
            )
        return model

    def _create_linear_decay(self, initial_value: float) -> Callable[[float], float]:
        """Return a schedule that falls linearly towards zero. The last update still gets one rollout's share."""
        steps_per_update = self.settings["n_envs"] * (
            self.settings.get("n_steps") or self.settings["train_freq"]
        )

        def get_value(_: float) -> float:
            remaining_steps = max(self._anneal_end - self.steps, steps_per_update)
            return initial_value * min(remaining_steps / self._anneal_end, 1.0)

        return get_value

    def learn(self, steps: int, *, callback: Callback | None = None) -> None:
        """Train in whole rollouts, calling `callback` after each update: only then has the policy changed."""
        if self.steps + steps > self._anneal_end:
            # Doubling keeps a series of short calls from running entirely at the end of the schedules.
            self._anneal_end = max(self.steps + steps, 2 * self.steps)
        if self._shares_env:  # an evaluation may have used the instance since the last call
            self.model.set_env(self._env, force_reset=True)
        options = {"use_masking": self._uses_masks} if isinstance(self.model, MaskablePPO) else {}
        update_callback = _UpdateCallback(self, callback)
        # Validating each distribution's arguments only slows a baseline. The patch ends with this call.
        with suppress(_StopTraining), patch.object(torch.distributions.Distribution, "_validate_args", False):
            self.model.learn(steps, update_callback, log_interval=None, reset_num_timesteps=False, **options)

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[Any, PolicyState]:
        """Act on a batch. `state` is that of the previous call, or None. Only `ppo-mask` obeys `action_masks`."""
        options = {}
        if self._uses_masks and action_masks is not None:
            options["action_masks"] = np.stack([self._decoder.get_output_mask(mask) for mask in action_masks])
        encoder = self._encoder
        observations = unstack_batch(self._observation_space, observation)
        rows = np.stack([encoder.observation_encoder.flatten_value(value) for value in observations])
        is_start = np.zeros(len(rows), bool) if episode_start is None else np.asarray(episode_start, bool)
        features = encoder.encode_initial_rows(rows)
        if state:
            continued_features = encoder.append_frame(state.features, state.outputs, rows)
            features = np.where(is_start[:, None], features, continued_features)
        is_deterministic = deterministic and not self.settings["sample"]
        lstm_state = state.lstm_state if state else None
        rng_state = state.rng_state if state else torch.Generator().get_state()
        output_cache = state.output_cache if state else {}
        cache_key = self._get_cache_key(features, *options.values()) if is_deterministic else None
        if cache_key and cache_key in output_cache:
            outputs = output_cache[cache_key]
        else:
            with torch.random.fork_rng(
                devices=[]
            ):  # sampling must not advance the generator that training uses
                torch.set_rng_state(rng_state)
                outputs, lstm_state = self.model.policy.predict(
                    self._env.normalize_obs(features), lstm_state, is_start, is_deterministic, **options
                )
                rng_state = torch.get_rng_state()
            if cache_key and len(output_cache) < MAX_CACHED_OUTPUTS:
                output_cache[cache_key] = outputs
        actions = stack_values(
            self._action_space, [self._decoder.decode_output(output) for output in outputs]
        )
        return actions, PolicyState(features, outputs, lstm_state, rng_state, output_cache)

    def _get_cache_key(self, *inputs: Array) -> tuple[int, bytes] | None:
        """Return a key for one input of a feedforward policy. In an endless episode it repeats a few for ever."""
        if len(inputs[0]) > 1 or isinstance(self.model, RecurrentPPO):
            return None
        return self.steps, b"".join(array.tobytes() for array in inputs)

    def save(self, path: Path) -> None:
        """Write JSON and plain arrays. Stable-Baselines3's own format holds pickles, which can run code."""
        arrays = {name: tensor.numpy() for name, tensor in self.model.policy.state_dict().items()}
        arrays |= {
            "format": np.array(FORMAT_VERSION),
            "input_offsets": self._encoder.observation_encoder.offsets,
        }
        if self.settings["normalize"]:
            arrays |= {"input_mean": self._input_statistics.mean, "input_var": self._input_statistics.var}
        with path.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)
        with zipfile.ZipFile(path, "a") as archive:
            archive.writestr("settings.json", json.dumps(self.settings))

    @classmethod
    def load(cls, agent_name: str, path: Path, task: BenchmarkSpec) -> Self:
        """Read a saved policy, for evaluation. The file does not hold the optimiser's state."""
        with np.load(path, allow_pickle=False) as archive:
            settings = apply_overrides(
                agent_name, DEFAULT_SETTINGS[agent_name], json.loads(archive["settings.json"])
            )
            agent = cls(agent_name, task, 0, _convert_to_one_env(settings), int(archive.get("format", 1)))
            policy = agent.model.policy
            weights = {name: torch.from_numpy(archive[name]) for name in policy.state_dict()}
            for name, tensor in policy.state_dict().items():
                if weights[name].shape != tensor.shape:
                    raise ValueError(
                        f"it was trained with other observation or action spaces: {name} has shape "
                        f"{tuple(weights[name].shape)}, expected {tuple(tensor.shape)}"
                    )
            policy.load_state_dict(weights)
            agent._encoder.observation_encoder.offsets[:] = archive.get("input_offsets", 0.0)
            if agent.settings["normalize"]:
                agent._input_statistics.mean = archive["input_mean"]
                agent._input_statistics.var = archive["input_var"]
        return agent

    @property
    def _input_statistics(self) -> RunningMeanStd:
        assert isinstance(self._env.obs_rms, RunningMeanStd)
        return self._env.obs_rms


def _sample_initial_steps(task: BenchmarkSpec) -> tuple[list[Any], Any]:
    """Return the first observations of a few episodes, and the last one's action mask or None."""
    if task.is_builtin:  # these have neither offsets nor masks
        return [], None
    with task.make_env() as env:
        observations = []
        for seed in range(SAMPLE_EPISODE_COUNT):
            observation, info = env.reset(seed=seed)
            observations.append(copy.deepcopy(observation))
    return observations, info.get(INFO_KEY)


def _convert_to_one_env(settings: Hyperparameters) -> Hyperparameters:
    """Return `settings` for one environment, with as many steps between updates as before."""
    name = "n_steps" if "n_steps" in settings else "train_freq"
    return settings | {"n_envs": 1, name: settings[name] * settings["n_envs"]}


def _pop_policy_kwargs(kwargs: Hyperparameters, algorithm: Any) -> dict[str, Any]:
    """Remove the network's settings from `kwargs`, and return them as Stable-Baselines3's `policy_kwargs`."""
    names = ("ortho_init", "log_std_init", "lstm_hidden_size")
    policy_kwargs = {name: kwargs.pop(name) for name in names if name in kwargs}
    policy_kwargs["net_arch"] = [kwargs.pop("width")] * kwargs.pop("layers")
    policy_kwargs["activation_fn"] = torch.nn.ReLU if kwargs.pop("relu") else torch.nn.Tanh
    if issubclass(algorithm, PPO | RecurrentPPO | MaskablePPO):
        policy_kwargs["optimizer_kwargs"] = {"eps": 1e-5, "fused": True}
    elif algorithm is not A2C:
        policy_kwargs["optimizer_kwargs"] = {"fused": True}
    return policy_kwargs


class _StopTraining(Exception):
    """Ends training between two rollouts. Returning False from `_on_step` would first take one more step."""


class _UpdateCallback(BaseCallback):
    """Calls `callback` after each update, with the unnormalised return of each episode that its rollout ended."""

    def __init__(self, agent: NeuralAgent, callback: Callback | None) -> None:
        super().__init__()
        self._agent = agent
        self._callback = callback
        self._reported_steps = agent.steps
        self._episode_returns: list[float | None] = []

    def _on_step(self) -> bool:
        self._agent.steps = self.num_timesteps
        infos = self.locals["infos"]
        self._episode_returns += [float(info["episode"]["r"]) for info in infos if "episode" in info]
        return True

    def _on_rollout_start(self) -> None:
        episode_returns = self._episode_returns or [None]
        self._episode_returns = []
        if self._callback and self._agent.steps > self._reported_steps:
            self._reported_steps = self._agent.steps
            for episode_return in episode_returns:
                if self._callback(self._agent, episode_return) is False:
                    raise _StopTraining

    _on_training_end = _on_rollout_start
