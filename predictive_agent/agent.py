"""`PredictiveAgent`: the public API, in the style of Stable-Baselines3."""

import secrets
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self, SupportsFloat

import gymnasium as gym
import numpy as np

from predictive_agent._utils.arrays import FloatArray, IntArray
from predictive_agent._utils.checks import check_bool, check_integer
from predictive_agent._utils.config import check_config
from predictive_agent._utils.interrupts import defer_interrupt
from predictive_agent.algorithms import DIARY, MODEL_BASED, Algorithm
from predictive_agent.buffer.episodes import encode_episodes
from predictive_agent.config import Config, Settings
from predictive_agent.explanations.explanation import Explanation, Precedent, explain_decision
from predictive_agent.explanations.formatting import FeatureFormatter
from predictive_agent.explanations.rules import Rules, find_rules
from predictive_agent.learner import Learner
from predictive_agent.policy import Decision
from predictive_agent.rollout.actor import Actor
from predictive_agent.rollout.environments import AnyEnv, check_spaces, get_spaces, make_env
from predictive_agent.rollout.episode_log import EpisodeLog
from predictive_agent.rollout.loop import check_step_count, iterate_single_steps, run_training_loop
from predictive_agent.rollout.policy_state import PolicyState
from predictive_agent.rollout.vector import iterate_vector_steps
from predictive_agent.serialization.agents import read_agent, write_agent
from predictive_agent.serialization.archives import File
from predictive_agent.serialization.snapshot import MAX_SEED, AgentSnapshot, override_snapshot
from predictive_agent.spaces.actions import ActionDiscretizer
from predictive_agent.spaces.observations import ObservationEncoder, check_reward

type Callback = Callable[[PredictiveAgent, float | None], bool | None]

DIARY_DEFAULTS: dict[str, Any] = {"history": 3, "capacity": 10_000}  # it scans every row at every step
DIARY_ONLY_SETTINGS = ("own_weight", "latest", "periodic")


class PredictiveAgent:
    """Learns from its recorded transitions, and acts by comparing its behaviour policy's action with a trial action.

    `env` is a Gymnasium environment, a vector environment, a Stable-Baselines3 `VecEnv` or an id. `settings` are the
    fields of `Settings`. `config` holds the tuning constants, for ablations. With `background_refit`, refits run in
    another thread, so that `step` does not stall; results then depend on timing.
    """

    env: AnyEnv | None

    def __init__(
        self,
        env: AnyEnv | str,
        seed: int | None = None,
        *,
        config: Config | None = None,
        background_refit: bool = False,
        **settings: Any,
    ) -> None:
        self._initialize_from_env(
            env, MODEL_BASED, seed, Settings().override(**settings), config, background_refit
        )

    @classmethod
    def diary(
        cls, env: AnyEnv | str, seed: int | None = None, *, config: Config | None = None, **settings: Any
    ) -> Self:
        """Return the method as first written: nearest-neighbour episodic control, with uniformly random trials."""
        agent = cls.__new__(cls)
        agent._initialize_from_env(
            env, DIARY, seed, Settings(**DIARY_DEFAULTS).override(**settings), config, False
        )
        return agent

    @classmethod
    def from_spaces(
        cls,
        observation_space: gym.Space[Any],
        action_space: gym.Space[Any],
        seed: int | None = None,
        *,
        channel_names: Sequence[str] | None = None,
        action_names: Sequence[str] | None = None,
        config: Config | None = None,
        background_refit: bool = False,
        **settings: Any,
    ) -> Self:
        """Return an agent with no environment, for a loop of your own over `begin` and `step`."""
        agent = cls.__new__(cls)
        encoder = ObservationEncoder(observation_space, channel_names)
        discretizer = ActionDiscretizer(action_space, action_names)
        agent._initialize(
            encoder, discretizer, MODEL_BASED, seed, Settings().override(**settings), config, background_refit
        )
        return agent

    def _initialize_from_env(self, env: AnyEnv | str, algorithm: Algorithm, *options: Any) -> None:
        env = make_env(env)
        observation_space, action_space = get_spaces(env)
        encoder = ObservationEncoder(observation_space, env.metadata.get("channel_names"))
        discretizer = ActionDiscretizer(action_space, env.metadata.get("action_names"))
        self._initialize(encoder, discretizer, algorithm, *options)
        self.env = env

    def _initialize(
        self,
        encoder: ObservationEncoder,
        discretizer: ActionDiscretizer,
        algorithm: Algorithm,
        seed: int | None,
        settings: Settings,
        config: Config | None,
        background_refit: bool,
    ) -> None:
        for name in DIARY_ONLY_SETTINGS:
            if algorithm is not DIARY and getattr(settings, name) != getattr(Settings, name):
                raise ValueError(f"{name} is a setting of PredictiveAgent.diary only")
        self.encoder = encoder
        self.discretizer = discretizer
        self.formatter = FeatureFormatter(encoder, discretizer)
        self.settings = settings
        self.config = Config() if config is None else check_config("config", config, Config)
        self.seed = secrets.randbits(32) if seed is None else check_integer("seed", seed, 0, MAX_SEED)
        background_refit = check_bool("background_refit", background_refit)
        learner = Learner(
            encoder.is_categorical, discretizer, algorithm, settings, self.config, self.seed, background_refit
        )
        self.actor = Actor(learner, self.seed)
        self.env = None

    @property
    def learner(self) -> Learner:
        return self.actor.learner

    @property
    def is_diary(self) -> bool:
        return self.learner.algorithm is DIARY

    @property
    def steps(self) -> int:
        """Transitions learned from."""
        return self.actor.learner.step_count

    @property
    def episode_returns(self) -> FloatArray:
        """The undiscounted return of each finished training episode, of shape (episode_count,)."""
        return self.actor.episode_log.get_records()["episode_return"].copy()

    @property
    def episode_end_steps(self) -> IntArray:
        """The value of `steps` at the end of each of those episodes."""
        return self.actor.episode_log.get_records()["end_step"].copy()

    @property
    def under_way(self) -> bool:
        """Whether a training episode is active."""
        return self.actor.is_episode_active

    @property
    def decision(self) -> Decision | None:
        """The choice behind the latest action from `begin`, `step` or `learn`."""
        decision = self.actor.last_decision
        return decision.decode(self.discretizer) if decision else None

    @property
    def observation_space(self) -> gym.Space[Any]:
        return self.encoder.space

    @property
    def action_space(self) -> gym.Space[Any]:
        return self.discretizer.space

    def set_env(self, env: AnyEnv | str) -> None:
        """Continue in another environment with the same channels and actions, keeping all that was learned."""
        env = make_env(env)
        check_spaces(env, self.encoder, self.discretizer)
        self.env = env

    def begin(self, observation: Any, action_masks: Any = None) -> Any:
        """Start an episode, and return the first action. `action_masks` marks the legal actions, as in sb3-contrib."""
        is_legal = None if action_masks is None else self.discretizer.decode_mask(action_masks)
        return self.discretizer.get_action(
            self.actor.begin(self.encoder.encode(observation, is_training=True), is_legal)
        )

    def step(
        self,
        observation: Any,
        reward: SupportsFloat,
        terminated: bool = False,
        truncated: bool = False,
        action_masks: Any = None,
    ) -> Any:
        """Learn the outcome of the last action. Return the next action, or None once the episode is over."""
        is_done = bool(terminated or truncated)
        is_legal = None if action_masks is None or is_done else self.discretizer.decode_mask(action_masks)
        reward = check_reward(reward)
        row = self.encoder.encode(observation, is_training=True, is_final=is_done)
        action = self.actor.step(row, reward, bool(terminated), is_done, is_legal=is_legal)
        return None if action is None else self.discretizer.get_action(action)

    def learn(
        self,
        steps: float | None = None,
        progress_bar: bool = False,
        callback: Callback | Any = None,
        *,
        total_timesteps: float | None = None,
        use_masking: bool = True,
        reset_num_timesteps: bool = False,
    ) -> Self:
        """Learn from `steps`, or `total_timesteps`, more transitions, starting with a new episode.

        `callback(agent, episode_return)` is called after each, with the return of the episode that it ended or
        else None, and stops learning by returning False. A vector environment always finishes its step.
        Stable-Baselines3's callbacks work too. Masks come from `info["action_mask"]` or `env.action_masks()`.
        """
        if reset_num_timesteps:
            raise ValueError("reset_num_timesteps must be False: steps counts over all calls of learn")
        step_count = check_step_count(steps, total_timesteps)
        if callback is None and not isinstance(progress_bar, bool | np.bool_ | int | None):
            progress_bar, callback = (
                False,
                progress_bar,
            )  # Stable-Baselines3's second argument is the callback
        iterate_steps: Any = iterate_single_steps if isinstance(self.env, gym.Env) else iterate_vector_steps
        run_training_loop(self, step_count, progress_bar, callback, use_masking, iterate_steps)
        self.learner.refit_if_stale()
        return self

    def remember(self, episodes: Iterable[Any], inborn: bool = False) -> Self:
        """Add recorded episodes, such as those of a Minari dataset, to the buffer and learn from them.

        Each has, as attributes or keys, `observations` (one more than the steps, batched as a vector
        environment's are), `actions`, `rewards` and `terminations`, and optionally `action_masks`. If any is
        invalid, none is learned from.
        `inborn` episodes are pinned: they are not evicted, within the share `frozen`, unless contradicted.
        """
        encoded = encode_episodes(episodes, self.encoder, self.discretizer)
        self.actor.abandon_episode()
        self.learner.add_episodes(encoded, pinned=inborn)
        return self

    def forget(self, precedents: Iterable[Precedent]) -> Self:
        """Erase these transitions, as an explanation cites them, and refit without them.

        An observation that a remaining transition starts or ends at stays. A training episode that held one ends.
        """
        with self.learner.lock:
            with defer_interrupt():
                self.actor.remove_transitions(
                    [(precedent.episode, precedent.step) for precedent in precedents]
                )
                for channel, vocabulary in self.encoder.get_vocabularies().items():
                    vocabulary.retain_categories(
                        np.unique(self.learner.buffer.get_rows().values[:, channel]).tolist()
                    )
            self.learner.refit()
        return self

    def predict(
        self,
        observation: Any,
        state: PolicyState | None = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[Any, PolicyState]:
        """Return the action for an observation or a batch, and the state to pass with the next. Learns nothing.

        With `deterministic=False` the choice includes exploration bonuses and random ties, as in training.
        Without `action_masks` it avoids the actions that were masked in matching states.
        """
        batch_shape = self.encoder.get_batch_shape(observation)
        observations = self.encoder.encode(observation, batch_shape).reshape(-1, self.encoder.channel_count)
        masks = (
            None if action_masks is None else self.discretizer.decode_masks(action_masks, len(observations))
        )
        state = self.actor.predict(observations, state, episode_start, deterministic, masks)
        indices = state.decisions[:, -1].astype(np.int64) if batch_shape else int(state.decisions[0, -1])
        return self.discretizer.get_action(indices), state

    def explain(self, state: PolicyState | None = None, index: int = 0, precedents: int = 20) -> Explanation:
        """Explain the decision that `predict` made with this `state`, for entry `index` of its batch.

        With no state it explains the latest decision of `begin` or `step`. It cites up to `precedents` transitions
        for each action. The agent must not have learned anything since the decision.
        """
        with self.learner.lock:
            self.learner.finish_interrupted_refit()
            if state is None:
                point = self.actor.get_decision_point()
            else:
                point = PolicyState(*state).get_decision_point(index, self.encoder.channel_count)
            return explain_decision(self.learner, point, self.formatter, precedents)

    def rules(self, least: int = 5) -> Rules:
        """Return the dynamics model as rules with a minimum support of `least`, and frequent chains of them."""
        if self.is_diary:
            raise TypeError("the diary agent learns no model, so it has no rules")
        with self.learner.lock:
            self.learner.finish_interrupted_refit()
            if (fit := self.learner.model_fit) is None:
                return Rules([], [])
            return find_rules(fit, self.learner.buffer.get_rows(), self.formatter, least, self.config)

    def save(self, path: File, *, include_fit: bool = True) -> None:
        """Write the agent to one file; a new path without a suffix gets `.zip`. A failed save changes no file.

        With `include_fit=False` the file is smaller, and `load` refits from the transitions, with the same result.
        """
        include_fit = check_bool("include_fit", include_fit)
        with self.learner.lock:
            write_agent(path, self._create_snapshot(include_fit))

    @classmethod
    def load(
        cls,
        path: File,
        env: AnyEnv | str | None = None,
        *,
        background_refit: bool | None = None,
        **settings: Any,
    ) -> Self:
        """Read a saved agent, which continues exactly as the original would have. No code in the file is run.

        `settings` and `background_refit` override the saved ones.
        """
        agent = cls.__new__(cls)
        agent.__setstate__((override_snapshot(read_agent(path), settings, background_refit), env))
        return agent

    def _create_snapshot(self, include_fit: bool) -> AgentSnapshot:
        self.learner.finish_interrupted_refit()
        return AgentSnapshot(
            encoder=self.encoder,
            discretizer=self.discretizer,
            settings=self.settings,
            config=self.config,
            seed=self.seed,
            is_diary=self.is_diary,
            background_refit=self.learner.background_refit,
            learner=self.learner.get_state(include_fit),
            actor=self.actor.get_state(),
            episodes=self.actor.episode_log.get_records(),
        )

    def __getstate__(self) -> tuple[AgentSnapshot, AnyEnv | None]:
        # A pickle has no checksum of the code, so a fit in it could be stale.
        return self._create_snapshot(include_fit=False), self.env

    def __setstate__(self, state: tuple[AgentSnapshot, AnyEnv | str | None]) -> None:
        snapshot, env = state
        algorithm = DIARY if snapshot.is_diary else MODEL_BASED
        options = snapshot.seed, snapshot.settings, snapshot.config, snapshot.background_refit
        self._initialize(snapshot.encoder, snapshot.discretizer, algorithm, *options)
        if env is not None:
            self.set_env(env)
        self.learner.restore(snapshot.learner)
        self.actor.restore(snapshot.actor)
        self.actor.episode_log = EpisodeLog(snapshot.episodes)
