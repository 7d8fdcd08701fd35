"""Policy nodes: complete agents whose observations are their input signals and whose reward is minus their cost."""

import io
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from numbers import Real
from typing import Any, NamedTuple, Self
from zipfile import ZIP_STORED, ZipFile

import numpy as np
from gymnasium import spaces

from predictive_agent._utils.arrays import BoolArray, FloatArray, IntArray
from predictive_agent._utils.checks import check_integer
from predictive_agent._utils.rng import create_rng_state
from predictive_agent.buffer.episodes import encode_episodes
from predictive_agent.config import Settings
from predictive_agent.explanations.explanation import Explanation, explain_decision
from predictive_agent.network.actions import ActionMask, ActionRouting
from predictive_agent.network.node import (
    BuildContext,
    Node,
    NodeSpec,
    NodeStatistics,
    Ports,
    SignalResolver,
    StepContext,
    create_wiring_error,
)
from predictive_agent.network.node_agent import NodeAgent, SharedActor
from predictive_agent.network.signal_log import SignalLog, count_unique_rows, unpack_mask
from predictive_agent.network.signals import (
    Signal,
    SignalValues,
    create_action_signal,
    create_indexed_names,
    create_signals,
    get_cost_name,
    get_values,
    is_any_active,
)
from predictive_agent.rollout.actor import ActorState
from predictive_agent.rollout.policy_state import PolicyState
from predictive_agent.serialization.spaces import build_space, describe_space
from predictive_agent.spaces.actions import MAX_ACTION_COUNT, ActionDiscretizer
from predictive_agent.spaces.observations import MAX_FLOAT32, ObservationEncoder, check_reward

# Values of a node's action signal other than action indices.
NO_ACTION = -1  # it did not act at this timestep
FOREIGN_ACTION = -2  # it acted, but the outcome is not in its action space


class Chooser(NodeSpec):
    """The spec of a policy node. Its outputs are B, its action, and W, its negated Q-value as a cost for others.

    `moves` is an action space or a number of actions. It may be omitted if `options` are wired: each of those
    signals adds an action that forwards the signal as B. `toll` is the override cost, which is charged for
    every action but the first. `settings` are those of `PredictiveAgent`.
    """

    kind = "Chooser"
    port_names = ("input", "wish", "clock", "options", "outcome")
    contributes_to_group_output = True

    def __init__(
        self, moves: int | spaces.Space[Any] | None = None, *, toll: float = 0, **settings: Any
    ) -> None:
        if moves is not None and not isinstance(moves, spaces.Space):
            moves = spaces.Discrete(check_integer("moves", moves, 1, MAX_ACTION_COUNT))
        self.moves = None if moves is None else ActionDiscretizer(moves).space  # which validates the space
        if not isinstance(toll, Real) or not 0 <= float(toll) <= MAX_FLOAT32:
            raise ValueError(f"toll must be a finite non-negative number, not {toll!r}")
        self.toll: float = float(toll)
        self.settings: Settings = Settings().override(**settings)

    def resolve_outputs(self, name: str, resolver: SignalResolver) -> list[Signal]:
        prefix = f"{name}.{self.output_name}"
        own_signals = []
        if self.moves is not None:
            channel_count = ObservationEncoder(self.moves).channel_count
            own_signals = create_signals(self.moves, create_indexed_names(prefix, channel_count))
        options = resolver.resolve_port(name, "options")
        if not options:
            if not own_signals:
                raise create_wiring_error(f"{name}.options", "a Chooser with moves=None needs options")
            return own_signals
        if not isinstance(self.moves, spaces.Discrete | None):
            raise create_wiring_error(
                f"{name}.options",
                f"with options, moves must be a number, a Discrete or None, not {self.moves}",
            )
        for option in options:
            if not option.is_categorical:
                raise create_wiring_error(
                    f"{name}.options", f"options must be categorical, but {option.name} is continuous"
                )
        start = min(signal.start for signal in own_signals + options)
        stop = max(signal.stop for signal in own_signals + options)
        return [Signal(prefix, start, stop - start)]

    def has_cost_output(self, name: str, resolver: SignalResolver) -> bool:
        return True

    def check_ports(self, name: str, ports: Ports) -> None:
        if not ports.outcomes:
            return
        if len(ports.outcomes) != len(ports.outputs):
            raise create_wiring_error(
                f"{name}.outcome",
                f"expected {len(ports.outputs)} signals, one for each channel of B, not {len(ports.outcomes)}",
            )
        for signal in ports.outcomes + ports.outputs:
            if not signal.is_categorical:
                raise create_wiring_error(
                    f"{name}.outcome",
                    f"the outcome and B must be categorical, but {signal.name} is continuous",
                )

    def get_sharing_key(self, name: str, ports: Ports) -> object:
        """Nodes record identical transitions if every action comes from the same `outcome`, and all else matches."""
        if not ports.outcomes or ports.options:
            return name
        if not all(map(Signal.is_subset_of, ports.outcomes, ports.outputs, strict=True)):
            return name
        return self.moves, self.toll, self.settings, ports._replace(outputs=[])

    def create_node(self, name: str, ports: Ports, context: BuildContext) -> PolicyNode:
        seed = context.seed << 32 | zlib.crc32(name.encode())
        buffer_owner = None if context.buffer_owner == name else context.nodes[context.buffer_owner]
        return PolicyNode(name, ports, self, seed, buffer_owner)

    def to_dict(self) -> dict[str, Any]:
        moves = None if self.moves is None else describe_space(self.moves)
        return {"moves": moves, "toll": self.toll, **asdict(self.settings)}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        if fields.get("moves"):
            fields = fields | {"moves": build_space(fields["moves"])}
        return cls(**fields)


class PolicyNodeState(NamedTuple):
    action_index: int = NO_ACTION  # the latest action, as executed
    accumulated_cost: float = 0.0  # since that action
    predict_state: PolicyState | None = None  # of `PredictiveAgent.predict`


class PolicyNode(Node):
    """With a `buffer_owner`, the node is a second actor on that node's learner, and records nothing itself."""

    def __init__(self, name: str, ports: Ports, spec: Chooser, seed: int, buffer_owner: Node | None) -> None:
        super().__init__(name, ports)
        self.action_signal = create_action_signal(name)
        # The episode and the step of the buffer row that each timestep's transition arrived at, or -1.
        self._row_signals = [Signal(f"{name}.episode", start=-1), Signal(f"{name}.step", start=-1)]
        self._override_cost = spec.toll
        self._buffer_owner = buffer_owner
        # With options, the first action indices forward those signals, and the others output these constants.
        self._constant_outputs = range(0)
        action_space = spec.moves
        action_names = None
        if ports.options:
            if isinstance(action_space, spaces.Discrete):
                self._constant_outputs = range(action_space.start, action_space.start + action_space.n)
            action_space = spaces.Discrete(len(ports.options) + len(self._constant_outputs))
            action_names = [f"pass on {option.name}" for option in ports.options]
            action_names += map(str, self._constant_outputs)
        assert action_space is not None
        self.agent = NodeAgent.from_spaces(
            self.input_layout.space,
            action_space,
            seed,
            channel_names=self.input_layout.names,
            action_names=action_names,
            **asdict(spec.settings),
        )
        self._attach_to_shared_learner()

    def _attach_to_shared_learner(self) -> None:
        if self._buffer_owner is not None:
            actor = SharedActor(self._buffer_owner.component.learner, self.agent.seed)
            actor.restore(self.agent.actor.get_state())
            self.agent.actor = actor

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._attach_to_shared_learner()  # each copied agent has a learner of its own

    @property
    def component(self) -> NodeAgent:
        return self.agent

    @property
    def owns_model(self) -> bool:
        return self._buffer_owner is None

    @property
    def uses_history(self) -> bool:
        return super().uses_history or self.agent.learner.uses_history

    def step(
        self, state: PolicyNodeState | None, values: SignalValues, context: StepContext
    ) -> PolicyNodeState:
        state = state or PolicyNodeState()
        has_acted = state.action_index != NO_ACTION
        cost = 0.0
        if context.is_online and has_acted:  # costs before the first action cannot be attributed to it
            cost = sum(get_values(self.ports.costs, values))
        state = PolicyNodeState(state.action_index, state.accumulated_cost + cost, state.predict_state)

        for signal in self._row_signals:
            values[signal.name] = signal.start
        action_index = NO_ACTION
        is_clocked = not self.ports.clocks or is_any_active(self.ports.clocks, values)
        if is_clocked or (context.done and has_acted):
            state = self._select_action(state, values, context)
            if not context.done:
                action_index = state.action_index

        if self.is_cost_output_wired:
            values[get_cost_name(self.name)] = self._compute_cost_output(cost, state, context)
        values[self.action_signal.name] = action_index
        self.write_outputs(
            values, None if action_index == NO_ACTION else self._get_output(action_index, values)
        )
        return state

    def _select_action(
        self, state: PolicyNodeState, values: SignalValues, context: StepContext
    ) -> PolicyNodeState:
        observation = self.input_layout.to_observation(self.input_layout.get_row(values))
        row = self.agent.encoder.encode(observation, is_final=context.done)
        is_legal = self._find_legal_actions(context.mask, values) if context.mask else None
        is_learning = context.is_online and not self.is_frozen
        action_index = NO_ACTION
        predict_state = state.predict_state
        # A wired cost output needs Q-values without exploration bonuses, which takes a second decision.
        if self.is_cost_output_wired or not is_learning:
            if predict_state is not None:
                predict_state = predict_state.replace_action(state.action_index)
            masks = None if is_legal is None else is_legal[None]
            predict_state = self.agent.actor.predict(
                row[None], predict_state, predict_state is None, context.deterministic, masks
            )
            action_index = predict_state.get_decision().action
        if is_learning and (state.action_index != NO_ACTION or not context.done):
            action_index = self._learn_and_act(row, is_legal, state, values, context)
        return PolicyNodeState(action_index, 0.0, predict_state)

    def _find_legal_actions(self, mask: ActionMask, values: SignalValues) -> BoolArray | None:
        """Return the node's own mask, of shape (action_count,), or None if it is unrestricted."""
        output_rows = self.agent.discretizer.values
        if self.ports.options:
            output_rows = np.array(self._get_candidate_outputs(values), np.float64)[:, None]
        return mask.find_legal_rows(self.ports.outputs, self.ports.outcomes, output_rows)

    def _learn_and_act(
        self,
        row: FloatArray,
        is_legal: BoolArray | None,
        state: PolicyNodeState,
        values: SignalValues,
        context: StepContext,
    ) -> int:
        """Record the latest transition, and return the next action index, or `NO_ACTION` if the episode is done."""
        actor = self.agent.actor
        if isinstance(actor, SharedActor):  # the owner runs first, and has already recorded it
            actor.is_legal = is_legal
            return NO_ACTION if context.done else actor.act(self._get_newest_row_id())
        if state.action_index == NO_ACTION or not actor.is_episode_active:
            return actor.begin(row, is_legal)
        cost = state.accumulated_cost
        if state.action_index > 0:
            cost += self._override_cost
        action_index = actor.step(
            row, check_reward(-cost), context.terminated, context.done, state.action_index, is_legal
        )
        buffer = actor.learner.buffer
        for signal, field in zip(self._row_signals, ("episode", "episode_step"), strict=True):
            values[signal.name] = int(buffer.storage.metadata[field][buffer.row_count - 1])
        return NO_ACTION if action_index is None else action_index

    def _get_newest_row_id(self) -> int:
        return self.agent.learner.buffer.total_row_count - 1

    def _compute_cost_output(self, cost: float, state: PolicyNodeState, context: StepContext) -> float:
        """Return the negated one-step TD target, cost - discount * V(next state).

        V excludes exploration bonuses, or readers would learn to seek the states that this node has not visited.
        """
        next_value = 0.0
        if state.predict_state is not None and not context.terminated:
            decision = state.predict_state.get_decision()
            next_value = max(decision.default_q, decision.candidate_q)
        return cost - self.agent.settings.discount * next_value

    def _get_output(self, action_index: int, values: SignalValues) -> Any:
        """Return the values of B for an action."""
        if self.ports.options:
            return [self._get_candidate_outputs(values)[action_index]]
        return self.agent.discretizer.values[action_index]

    def _get_candidate_outputs(self, values: SignalValues) -> list[float]:
        """Return the value of B for each action of a node with options."""
        return [*get_values(self.ports.options, values), *self._constant_outputs]

    def apply_outcome(self, state: PolicyNodeState, values: SignalValues) -> PolicyNodeState:
        """Replace the selected action with the executed one, since that causes the next transition.

        An outcome outside the node's action space cannot be recorded, so it truncates the node's episode.
        """
        outcome = get_values(self.ports.outcomes, values)
        if values[self.action_signal.name] == NO_ACTION or outcome == get_values(self.ports.outputs, values):
            return state
        try:
            if self.ports.options:
                action_index = self._get_candidate_outputs(values).index(outcome[0])
            else:
                action_index = self.agent.discretizer.get_index(outcome)
        except ValueError:
            values[self.action_signal.name] = FOREIGN_ACTION
            return PolicyNodeState()
        values[self.action_signal.name] = action_index
        return state._replace(action_index=action_index)

    def explain_action(self, state: PolicyNodeState, is_online: bool, precedent_count: int) -> Explanation:
        agent = self.agent
        if not is_online or self.is_frozen or agent.actor.last_decision is None:
            return agent.explain(state.predict_state, precedents=precedent_count)
        agent.learner.finish_interrupted_refit()
        point = agent.actor.get_decision_point(self._get_newest_row_id())
        return explain_decision(agent.learner, point, agent.formatter, precedent_count)

    def read_action_indices(self, log: SignalLog) -> FloatArray:
        return log.read_column(self.action_signal)

    def find_episodes(self, log: SignalLog) -> list[IntArray]:
        """Return the timesteps of each of the node's own episodes."""
        return list(_iterate_node_episodes(log, self.read_action_indices(log).astype(int)))

    def learn_from_log(self, log: SignalLog, routing: ActionRouting) -> None:
        for signal in self._row_signals:
            log.remove_column(signal.name)
        if not self.owns_model:
            return
        agent = self.agent
        rows = self.read_inputs(log)
        action_indices = self.read_action_indices(log).astype(int)
        costs = log.read_sum(self.ports.costs)
        terminations = log.read_terminations()
        masks = self._replay_masks(log, routing)
        episode_timesteps = self.find_episodes(log)
        episodes = []
        for timesteps in episode_timesteps:
            executed_indices = action_indices[timesteps[:-1]]
            transition_costs = np.add.reduceat(costs[: timesteps[-1] + 1], timesteps[:-1] + 1)
            override_costs = np.where(executed_indices > 0, self._override_cost, 0.0)
            fields = {
                "observations": self.input_layout.to_observation(rows[timesteps]),
                "actions": agent.discretizer.get_action(executed_indices),
                "rewards": -transition_costs - override_costs,
                "terminations": terminations[timesteps[1:]],
            }
            (episode,) = encode_episodes([fields], agent.encoder, agent.discretizer)
            episodes.append(episode._replace(masks=[masks[timestep] for timestep in timesteps]))
        agent.learner.add_episodes(episodes, pinned=False)
        if episodes:  # the new buffer numbers them from 0
            arrivals = [timesteps[1:] for timesteps in episode_timesteps]
            episode_numbers = np.repeat(np.arange(len(arrivals)), [len(timesteps) for timesteps in arrivals])
            steps = np.concatenate([np.arange(1, len(timesteps) + 1) for timesteps in arrivals])
            self.log_buffer_rows(log, np.concatenate(arrivals), episode_numbers, steps)

    def _replay_masks(self, log: SignalLog, routing: ActionRouting) -> list[BoolArray | None]:
        """Return the node's mask at each timestep, under the present wiring."""
        action_count = routing.discretizer.action_count
        packed_masks = log.read_packed_masks(action_count)
        if not packed_masks.any():
            return [None] * len(log)
        earlier_signals = routing.find_earlier_signals(self.name)
        signals = earlier_signals + self.ports.options
        rows = log.read_rows(signals)
        _, first_timesteps, case_indices = np.unique(
            np.hstack([packed_masks, rows]), axis=0, return_index=True, return_inverse=True
        )
        case_masks = []
        for timestep in first_timesteps:
            values = {signal.name: value for signal, value in zip(signals, rows[timestep], strict=True)}
            mask = ActionMask(routing, unpack_mask(packed_masks[timestep], action_count))
            mask.fix_components(earlier_signals, values)
            case_masks.append(self._find_legal_actions(mask, values))
        return [case_masks[index] for index in case_indices.ravel()]

    def log_buffer_rows(
        self, log: SignalLog, timesteps: IntArray, episodes: IntArray, steps: IntArray
    ) -> None:
        """Replace the log's record of the buffer row that the transition into each of `timesteps` arrived at."""
        for signal, values in zip(self._row_signals, (episodes, steps), strict=True):
            column = np.full(len(log), signal.start)
            column[timesteps] = values
            log.set_column(signal.name, column)

    def find_logged_transitions(self, log: SignalLog) -> IntArray:
        """Return each recorded transition's first and last timestep, episode and step: shape (count, 4)."""
        episodes, steps = log.read_rows(self._row_signals).astype(np.int64).T
        stops = np.flatnonzero(episodes >= 0)
        # A transition whose first timestep has been evicted starts at the beginning of the log.
        acted_timesteps = np.append(0, np.flatnonzero(self.read_action_indices(log) != NO_ACTION))
        starts = acted_timesteps[np.searchsorted(acted_timesteps[1:], stops)]
        return np.column_stack([starts, stops, episodes[stops], steps[stops] - 1])

    def erase_transitions(
        self, log: SignalLog, is_erased: BoolArray, episode_steps: Sequence[tuple[int, int]]
    ) -> None:
        """Erase `episode_steps`, and the transitions that span a step that arrives at an erased timestep."""
        actor = self.agent.actor
        actor.restore(ActorState(actor.get_state().draw_count))
        if not self.owns_model:
            return
        transitions = self.find_logged_transitions(log)
        erased_counts = is_erased.cumsum()
        transitions = transitions[erased_counts[transitions[:, 1]] > erased_counts[transitions[:, 0]]]
        log.clear_values([signal.name for signal in self._row_signals], transitions[:, 1])
        actor.remove_transitions([*episode_steps, *map(tuple, transitions[:, 2:].tolist())])

    def compute_statistics(self, log: SignalLog, window: int) -> NodeStatistics:
        """The codes are the greedy actions in recent states. The logged actions would include exploration."""
        learner = self.agent.learner
        learner.finish_interrupted_refit()
        rng_state = create_rng_state(0)
        rows = learner.buffer.get_rows()
        greedy_actions = {
            self.agent.actor.decide(
                rows, row, False, rng_state, learner.predict_legal_actions(rows, row)
            ).action
            for row in range(learner.buffer.row_count)[-window:]
        }
        inputs = rows.values[-window:, : len(self.ports.inputs)]
        return NodeStatistics(count_unique_rows(inputs), len(greedy_actions))

    def save_model(self, archive: ZipFile, stem: str) -> None:
        if self.owns_model:
            agent_file = io.BytesIO()
            self.agent.save(agent_file)
            archive.writestr(f"{stem}.zip", agent_file.getvalue(), ZIP_STORED)

    def load_model(self, archive: ZipFile, stem: str) -> None:
        if not self.owns_model:
            self._attach_to_shared_learner()  # loading has replaced the owner's
            return
        agent = NodeAgent.load(io.BytesIO(archive.read(f"{stem}.zip")))
        saved_spaces = (agent.observation_space, agent.action_space)
        expected_spaces = (self.agent.observation_space, self.agent.action_space)
        if saved_spaces != expected_spaces:
            raise ValueError(
                f"neuron {self.name!r} was saved with spaces {saved_spaces}, but its wiring needs {expected_spaces}"
            )
        self.agent = agent


def _iterate_node_episodes(log: SignalLog, action_indices: IntArray) -> Iterator[IntArray]:
    """Yield the timesteps of each of a node's own episodes: those at which it acted, and the final one.

    `action_indices` has shape (timestep_count,). A `FOREIGN_ACTION` ends the node's episode.
    """
    for episode in log.find_episodes():
        last_timestep = episode[-1]
        has_acted = action_indices[episode.start : last_timestep] != NO_ACTION
        timesteps = np.append(episode.start + np.flatnonzero(has_acted), last_timestep)
        split_indices = np.flatnonzero(action_indices[timesteps] == FOREIGN_ACTION) + 1
        for segment in np.split(timesteps, split_indices):
            if len(segment) > 1:
                yield segment
