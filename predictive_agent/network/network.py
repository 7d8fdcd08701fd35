"""`Network`: the public API, through which a graph of nodes acts as one agent."""

import secrets
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Self, SupportsFloat

import gymnasium as gym
import numpy as np

from predictive_agent._utils.arrays import BoolArray, FloatArray
from predictive_agent._utils.checks import check_integer
from predictive_agent._utils.config import check_config
from predictive_agent._utils.interrupts import defer_interrupt
from predictive_agent.network.config import NetworkConfig
from predictive_agent.network.drawing import render_svg, render_text
from predictive_agent.network.explanations import NetworkExplanation
from predictive_agent.network.forgetting import erase_transitions
from predictive_agent.network.graph import ResolvedGraph
from predictive_agent.network.insertion import prepare_insertion
from predictive_agent.network.network_spec import Names, NetworkSpec
from predictive_agent.network.node import NodeSpec, StepContext
from predictive_agent.network.policy_node import PolicyNode
from predictive_agent.network.rewiring import Load, compute_load, propose_rewiring
from predictive_agent.network.runtime import NetworkRuntime, NetworkState
from predictive_agent.network.serialization import MAX_SEED, NetworkSnapshot, read_network, write_network
from predictive_agent.network.signal_log import SignalLog
from predictive_agent.network.signals import ENV_COST, SignalValues, get_values
from predictive_agent.policy import Decision
from predictive_agent.rollout.actor import STATELESS_WARNING_COUNT
from predictive_agent.rollout.environments import check_spaces, make_env
from predictive_agent.rollout.loop import check_step_count, run_training_loop
from predictive_agent.serialization.archives import File
from predictive_agent.spaces.actions import ActionDiscretizer
from predictive_agent.spaces.observations import ObservationEncoder, check_reward

type EnvOrId = gym.Env[Any, Any] | str
type BatchState = tuple[NetworkState, ...]


class Network:
    """A graph of nodes that run once per timestep, in the order of their declaration.

    `env` is a Gymnasium environment, an id, or a pair of observation and action spaces for a loop of your own.
    `neurons` maps each node's name to its spec, `wiring` each port to its sources, and `organs` each group's
    name to its members. `capacity` is the number of timesteps in the signal log, on which rebuilt nodes train.

    Every method that edits the network ends the active episode. An edit that fails changes nothing.
    """

    def __init__(
        self,
        env: EnvOrId | tuple[gym.Space[Any], gym.Space[Any]],
        neurons: Mapping[str, NodeSpec],
        wiring: Mapping[str, Names],
        organs: Mapping[str, Names] | None = None,
        seed: int | None = None,
        capacity: int = 1_000_000,
        *,
        config: NetworkConfig | None = None,
    ) -> None:
        if isinstance(env, tuple):
            single_env = None
            observation_encoder = ObservationEncoder(env[0])
            action_discretizer = ActionDiscretizer(env[1])
        else:
            single_env = _make_single_env(env)
            observation_encoder = ObservationEncoder(
                single_env.observation_space, single_env.metadata.get("channel_names")
            )
            action_discretizer = ActionDiscretizer(single_env.action_space)
        seed = secrets.randbits(32) if seed is None else check_integer("seed", seed, 0, MAX_SEED)
        config = NetworkConfig() if config is None else check_config("config", config, NetworkConfig)
        graph = ResolvedGraph(
            NetworkSpec.create(neurons, organs or {}, wiring), observation_encoder, action_discretizer
        )
        runtime = NetworkRuntime(graph, SignalLog(capacity, config.log_eviction_fraction), seed)
        self._initialize(
            NetworkSnapshot(observation_encoder, action_discretizer, runtime, config, seed, step_count=0),
            single_env,
        )

    def _initialize(self, snapshot: NetworkSnapshot, env: EnvOrId | None) -> None:
        self._observation_encoder = snapshot.observation_encoder
        self._action_discretizer = snapshot.action_discretizer
        self.config = snapshot.config
        self.seed = snapshot.seed
        self.steps = snapshot.step_count
        self.observation_space = self._observation_encoder.space
        self.action_space = self._action_discretizer.space
        self.env: gym.Env[Any, Any] | None = None
        self._runtime = snapshot.runtime
        self._online_state: NetworkState | None = None  # of the episode that `begin` started
        self._stateless_call_count = 0
        self._has_warned = False
        if env is not None:
            self.set_env(env)

    def set_env(self, env: EnvOrId) -> None:
        """Switch to another environment with the same channels and actions, keeping all that was learned."""
        single_env = _make_single_env(env)
        check_spaces(single_env, self._observation_encoder, self._action_discretizer)
        self.env = single_env

    # Inspection

    @property
    def _spec(self) -> NetworkSpec:
        return self._runtime.graph.spec

    def __getitem__(self, name: str) -> Any:
        """Return a `Chooser`'s `PredictiveAgent`, a `Listener`'s `Analyser`, or a `Speaker`'s `Synthesiser`."""
        self._spec.check_node_name(name)
        node = self._runtime.nodes[name]
        if isinstance(node, PolicyNode):
            node.agent.forget_in_network = partial(self._forget, node)
        return node.component

    def _forget(self, node: PolicyNode, episode_steps: list[tuple[int, int]]) -> None:
        if self._runtime.nodes.get(node.name) is not node:
            raise RuntimeError(
                f"neuron {node.name!r} has been rebuilt or removed since this agent was read from the network: "
                f"explain again, and call forget on network[{node.name!r}]"
            )
        self._online_state = None
        erase_transitions(self._runtime, self._observation_encoder, node.name, episode_steps)
        for policy_node in self._runtime.policy_nodes.values():
            policy_node.agent.learner.finish_interrupted_refit()

    @property
    def wiring(self) -> dict[str, list[str]]:
        """A copy of the wiring table."""
        return {target: list(sources) for target, sources in self._spec.wiring.items()}

    def __str__(self) -> str:
        return render_text(self._spec)

    def svg(self) -> str:
        """Return a diagram of the wiring as an SVG document."""
        return render_svg(self._spec)

    @property
    def under_way(self) -> bool:
        """Whether an episode is active."""
        return self._online_state is not None

    @property
    def decision(self) -> dict[str, Decision | None]:
        """The latest decision that each policy node made while learning."""
        return {name: node.agent.decision for name, node in self._runtime.policy_nodes.items()}

    # Learning and acting

    def begin(self, observation: Any, action_masks: Any = None) -> Any:
        """Start an episode, and return the first action. `action_masks` marks the legal actions."""
        is_legal = None if action_masks is None else self._action_discretizer.decode_mask(action_masks)
        env_values = self._create_env_values(self._observation_encoder.encode(observation, is_training=True))
        return self._step_online(None, env_values, StepContext(is_online=True), is_legal)

    def step(
        self,
        observation: Any,
        reward: SupportsFloat,
        terminated: bool = False,
        truncated: bool = False,
        action_masks: Any = None,
    ) -> Any:
        """Learn from the result of the last action. Return the next action, or None if the episode is done."""
        if self._online_state is None:
            raise RuntimeError("no episode is active: call begin(observation) first")
        done = bool(terminated or truncated)
        is_legal = (
            None if action_masks is None or done else self._action_discretizer.decode_mask(action_masks)
        )
        reward = check_reward(reward)
        row = self._observation_encoder.encode(observation, is_training=True, is_final=done)
        context = StepContext(is_online=True, done=done, terminated=bool(terminated))
        return self._step_online(self._online_state, self._create_env_values(row, reward), context, is_legal)

    @defer_interrupt()
    def _step_online(
        self,
        previous_state: NetworkState | None,
        env_values: SignalValues,
        context: StepContext,
        is_legal: BoolArray | None,
    ) -> Any:
        state = self._runtime.step(previous_state, env_values, context, is_legal)
        if previous_state is not None:
            self.steps += 1
        self._online_state = None  # an illegal action also ends the episode
        if context.done:
            return None
        action = self._get_action(state, is_legal)
        self._online_state = state
        return action

    def learn(
        self,
        steps: float | None = None,
        progress_bar: bool = False,
        callback: Callable[[Self, float | None], bool | None] | Any = None,
        *,
        total_timesteps: float | None = None,
        use_masking: bool = True,
    ) -> Self:
        """Learn from more transitions, as `PredictiveAgent.learn` does. `callback` may edit the network."""
        if callback is None and not isinstance(progress_bar, bool | np.bool_ | int | None):
            progress_bar, callback = False, progress_bar  # as Stable-Baselines3's second argument
        run_training_loop(self, check_step_count(steps, total_timesteps), progress_bar, callback, use_masking)
        for node in self._runtime.policy_nodes.values():
            if not node.is_frozen:
                node.agent.learner.refit_if_stale()
        return self

    def predict(
        self,
        observation: Any,
        state: BatchState | None = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[Any, BatchState]:
        """Return the action for an observation or a batch, and the `state` for the next call. Nothing is learned."""
        batch_shape = self._observation_encoder.get_batch_shape(observation)
        rows = self._observation_encoder.encode(observation, batch_shape).reshape(
            -1, self._observation_encoder.channel_count
        )
        if state is not None and (len(state) != len(rows) or not self._is_compatible_state(state)):
            raise ValueError(
                f"state must come from predict with this wiring and a batch of {len(rows)}; pass None to reset it"
            )
        is_episode_start = np.zeros(len(rows), bool)
        if episode_start is not None:
            is_episode_start = np.broadcast_to(np.asarray(episode_start, bool), len(rows))
        masks = (
            None if action_masks is None else self._action_discretizer.decode_masks(action_masks, len(rows))
        )
        self._count_stateless_call(state is None and episode_start is None)
        context = StepContext(is_online=False, deterministic=deterministic)
        next_states = []
        for index, row in enumerate(rows):
            previous_state = None if state is None or is_episode_start[index] else state[index]
            is_legal = None if masks is None else masks[index]
            next_states.append(
                self._runtime.step(previous_state, self._create_env_values(row), context, is_legal)
            )
            action = self._get_action(next_states[-1], is_legal)
        if batch_shape:
            routing = self._runtime.graph.routing
            action = routing.build_action(
                np.array([get_values(routing.signals, entry.values) for entry in next_states])
            )
        return action, tuple(next_states)

    def _count_stateless_call(self, is_stateless: bool) -> None:
        self._stateless_call_count = self._stateless_call_count + 1 if is_stateless else 0
        if self._has_warned or self._stateless_call_count < STATELESS_WARNING_COUNT:
            return
        if names := [name for name, node in self._runtime.nodes.items() if node.uses_history]:
            self._has_warned = True
            warnings.warn(
                "predict is being called without state, so each observation counts as the start of an episode, but "
                f"the neurons {names} use the episode's history. "
                "Write: action, state = network.predict(observation, state)",
                stacklevel=3,
            )

    def explain(
        self, state: BatchState | None = None, index: int = 0, precedents: int = 20
    ) -> NetworkExplanation:
        """Return what `PredictiveAgent.explain` does, for each policy node that acted in that timestep."""
        if state is not None and not self._is_compatible_state(state):
            raise ValueError("state must come from predict with this wiring")
        is_online = state is None
        episode_state = self._online_state if state is None else state[index]
        if episode_state is None:
            raise RuntimeError("no episode is active: call predict, and pass its state to explain")
        return NetworkExplanation(
            (name, node.explain_action(episode_state.node_states[name], is_online, precedents))
            for name, node in self._runtime.policy_nodes.items()
            if episode_state.values[node.action_signal.name] >= 0
        )

    def _is_compatible_state(self, state: BatchState) -> bool:
        ports = self._runtime.graph.ports
        return all(isinstance(entry, NetworkState) and entry.graph.ports == ports for entry in state)

    def _create_env_values(self, row: FloatArray, reward: float = 0.0) -> SignalValues:
        """Return the environment's signals for an encoded observation of shape (channel_count,)."""
        signals = self._runtime.graph.observation_signals
        values = {signal.name: value for signal, value in zip(signals, row.tolist(), strict=True)}
        values[ENV_COST.name] = -reward
        return values

    def _get_action(self, state: NetworkState, is_legal: BoolArray | None) -> Any:
        """Return the action of `state`. Raise ValueError if it is illegal."""
        routing = state.graph.routing
        action = routing.build_action(np.array(get_values(routing.signals, state.values)))
        if is_legal is not None:
            routing.check_action(action, is_legal)
        return action

    # Editing

    def wire(self, rows: Mapping[str, Names]) -> Self:
        """Replace `rows` of the wiring table. A node whose signals change is retrained on their history."""
        return self._rebuild(self._spec.replace_wiring(rows))

    def add(self, name: str, neuron: NodeSpec, rows: Mapping[str, Names], before: str | None = None) -> Self:
        """Add a node, which runs last unless `before` names another, and replace `rows` of the wiring table."""
        return self._rebuild(self._spec.add_node(name, neuron, before).replace_wiring(rows))

    def remove(self, name: str, rows: Mapping[str, Names] | None = None) -> Self:
        """Remove a node and the rows of its ports. `rows` must replace those that read its outputs."""
        return self._rebuild(self._spec.remove_node(name).replace_wiring(rows or {}))

    def insert(
        self,
        name: str,
        source: str,
        target: str,
        inputs: Names = (),
        wish: Names = ENV_COST.name,
        **settings: Any,
    ) -> Self:
        """Insert a policy node into the connection from `source` to `target`. It reads `source` and `inputs`.

        It starts as the identity, and overrides the signal where that lowers its cost, `wish`, by more than its
        `toll`. `settings` are keyword arguments of `Chooser`.
        """
        spec, log = prepare_insertion(
            self._runtime,
            self.config,
            name=name,
            source=source,
            target=target,
            inputs=inputs,
            costs=wish,
            settings=settings,
        )
        return self._rebuild(spec, log)

    def freeze(self, *names: str, frozen: bool = True) -> Self:
        """Disable learning and exploration in these nodes and any that share their buffers, or re-enable them."""
        for name in names:
            self._spec.check_node_name(name)
        buffer_owners = self._runtime.graph.buffer_owners
        affected_owners = {buffer_owners[name] for name in names}
        for name, node in self._runtime.nodes.items():
            if buffer_owners[name] in affected_owners:
                node.is_frozen = frozen
        self._online_state = None
        return self

    def survey(self) -> dict[str, Load]:
        """Return the node statistics of each `Chooser` and `Listener`, with their status under the √S rule."""
        loads = {}
        for name, node in self._runtime.nodes.items():
            if (load := compute_load(node, self._runtime.log, self.config)) is not None:
                loads[name] = load
        return loads

    def rewire(self) -> list[str]:
        """Apply the √S rule once to each node that is not frozen, and return a description of each change."""
        descriptions = []
        unfrozen_names = [name for name, node in self._runtime.nodes.items() if not node.is_frozen]
        for name in unfrozen_names:
            if (rewiring := propose_rewiring(self._runtime, name, self.config)) is not None:
                self._rebuild(rewiring.spec)
                descriptions.append(rewiring.description)
        return descriptions

    def _rebuild(self, spec: NetworkSpec, log: SignalLog | None = None) -> Self:
        graph = ResolvedGraph(spec, self._observation_encoder, self._action_discretizer)
        if log is None:
            log = self._runtime.log.shallow_copy()  # a failed build must not alter the current log
        self._runtime = NetworkRuntime(graph, log, self.seed, self._runtime.nodes)
        self._online_state = None
        return self

    # Serialization

    def save(self, path: File) -> None:
        """Write the network to one file; a new path without a suffix gets `.zip`. A failed save changes no file."""
        snapshot = NetworkSnapshot(
            self._observation_encoder,
            self._action_discretizer,
            self._runtime,
            self.config,
            self.seed,
            self.steps,
        )
        write_network(path, snapshot)

    @classmethod
    def load(cls, path: File, env: EnvOrId | None = None) -> Self:
        """Read a saved network, which has no active episode. No code in the file is run."""
        network = cls.__new__(cls)
        network._initialize(read_network(path), env)
        return network


def _make_single_env(env: EnvOrId) -> gym.Env[Any, Any]:
    single_env = make_env(env)
    if not isinstance(single_env, gym.Env):
        raise TypeError(
            f"env must be a single environment, not a {type(single_env).__name__}; only predict takes batches"
        )
    return single_env
