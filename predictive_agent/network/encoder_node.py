"""Encoder nodes, which turn recurring subsequences of their input (motifs) into codes."""

import copy
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple
from zipfile import ZipFile

import numpy as np
from gymnasium import spaces

from predictive_agent._utils.arrays import FloatArray
from predictive_agent.memory import Analyser, Dictionary, Event
from predictive_agent.memory.dictionary import UNKNOWN_CODE
from predictive_agent.network.actions import ActionRouting
from predictive_agent.network.node import (
    BuildContext,
    Node,
    NodeSpec,
    NodeStatistics,
    Ports,
    SignalResolver,
    StepContext,
)
from predictive_agent.network.signal_log import SignalLog, count_unique_rows
from predictive_agent.network.signals import Signal, SignalValues, is_any_active


@dataclass(frozen=True)
class Listener(NodeSpec):
    """The spec of an encoder node. Its output G is a motif's code at the motif's last row, and 0 elsewhere.

    `longest`, `size` and `tolerance` are the arguments of its codebook, a `Dictionary`. `pause` is a separator:
    a row that holds only that value ends a segment. With None, the encoder finds the boundaries itself.

    The `echo` port takes the channel that carries the network's own output. The current segment is discarded
    whenever that channel becomes active or inactive.
    """

    longest: int = 16
    size: int = 255
    tolerance: float = 1 / 16
    pause: float | None = None

    kind = "Listener"
    port_names = ("input", "echo")
    output_name = "G"
    defines_codes = True

    def __post_init__(self) -> None:
        self.create_codebook(spaces.Discrete(1))  # validates the arguments
        # NumPy scalars cannot be written as JSON.
        for field, convert in (("longest", int), ("size", int), ("tolerance", float), ("pause", float)):
            if (value := getattr(self, field)) is not None:
                object.__setattr__(self, field, convert(value))

    def create_codebook(self, space: spaces.Space[Any]) -> Dictionary:
        return Dictionary(space, self.longest, self.size, self.tolerance)

    def resolve_outputs(self, name: str, resolver: SignalResolver) -> list[Signal]:
        return [Signal(f"{name}.{self.output_name}", start=0, category_count=self.size + 1)]

    def has_cost_output(self, name: str, resolver: SignalResolver) -> bool:
        return False

    def create_node(self, name: str, ports: Ports, context: BuildContext) -> EncoderNode:
        return EncoderNode(name, ports, self)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class EncoderNodeState(NamedTuple):
    encoder_state: Event
    is_echo_active: bool
    code: int  # the output


class EncoderNode(Node):
    def __init__(self, name: str, ports: Ports, spec: Listener) -> None:
        super().__init__(name, ports)
        codebook = spec.create_codebook(self.input_layout.space)
        codebook.channels.names = self.input_layout.names
        self._encoder = Analyser(codebook, cut=spec.pause is None)
        self._separator = spec.pause

    @property
    def component(self) -> Analyser:
        return self._encoder

    @property
    def uses_history(self) -> bool:
        return super().uses_history or int(self._encoder.dictionary.lengths.max()) > 1

    def step(
        self, state: EncoderNodeState | None, values: SignalValues, context: StepContext
    ) -> EncoderNodeState:
        row = self.input_layout.get_row(values)
        is_echo_active = is_any_active(self.ports.echoes, values)
        state = self._encode_row(state, row, is_echo_active, learn=context.is_online and not self.is_frozen)
        self.write_outputs(values, [state.code])
        return state

    def _encode_row(
        self, state: EncoderNodeState | None, row: FloatArray, is_echo_active: bool, learn: bool
    ) -> EncoderNodeState:
        """Return the state after `row`, of shape (input_count,)."""
        if state is None or state.is_echo_active != is_echo_active:
            encoder_state = self._encoder.begin()
        else:
            encoder_state = replace(state.encoder_state, rows=state.encoder_state.rows.copy())
        is_separator = self._separator is not None and bool((row == self._separator).all())
        is_in_space = all(map(Signal.contains, self.ports.inputs, row.tolist(), strict=True))
        if not is_in_space or (is_separator and (encoder_state.ended or encoder_state.length == 0)):
            return EncoderNodeState(self._encoder.begin(), is_echo_active, UNKNOWN_CODE)
        code = self._encoder.step(
            self.input_layout.to_observation(row), encoder_state, end=is_separator, learn=learn
        )
        return EncoderNodeState(encoder_state, is_echo_active, code)

    def _replay_log(self, log: SignalLog, first_timestep: int, learn: bool) -> Iterator[EncoderNodeState]:
        """Encode the logged inputs from `first_timestep` on, and yield the state after each."""
        rows = self.read_inputs(log)
        echo_defaults = [signal.start for signal in self.ports.echoes]
        is_echo_active = (log.read_rows(self.ports.echoes) != echo_defaults).any(axis=1)
        is_episode_start = log.read_episode_starts()
        state = None
        for timestep in range(first_timestep, len(log)):
            if is_episode_start[timestep]:
                state = None
            state = self._encode_row(state, rows[timestep], is_echo_active[timestep], learn)
            yield state

    def learn_from_log(self, log: SignalLog, routing: ActionRouting) -> None:
        """Also replace the logged codes with the new ones, on which the node's readers are then trained."""
        codes = [state.code for state in self._replay_log(log, first_timestep=0, learn=True)]
        log.set_column(self.ports.outputs[0].name, np.array(codes))

    def erase_rows(self, log: SignalLog, erased_rows: FloatArray) -> None:
        """Remove the influence of `erased_rows`, of shape (row_count, input_count), which `log` no longer has.

        The codes keep their meaning, so that other nodes stay valid.
        """
        if len(erased_rows) == 0:
            return
        encoder = self._encoder
        encoder.dictionary.erase_rows(erased_rows, self.read_inputs(log))
        # The buffer is filled again by a temporary encoder, so that no motif is counted twice.
        self._encoder = Analyser(copy.deepcopy(encoder.dictionary), encoder.cut)
        for _ in self._replay_log(log, max(len(log) - encoder.buffer.capacity, 0), learn=True):
            pass
        encoder.buffer = self._encoder.buffer
        self._encoder = encoder

    def compute_statistics(self, log: SignalLog, window: int) -> NodeStatistics:
        codes: set[int | bytes] = set()
        for encoder_state, _, code in self._replay_log(log, max(len(log) - window, 0), learn=False):
            if encoder_state.ended:
                # Segments without a code count by their content, or a full codebook would cap the count.
                codes.add(encoder_state.segment.tobytes() if code == UNKNOWN_CODE else code)
        return NodeStatistics(count_unique_rows(self.read_inputs(log)[-window:]), len(codes))

    def save_model(self, archive: ZipFile, stem: str) -> None:
        with archive.open(f"{stem}.npz", "w") as member:
            np.savez(member, allow_pickle=False, **self._encoder.arrays())

    def load_model(self, archive: ZipFile, stem: str) -> None:
        with archive.open(f"{stem}.npz") as member:
            self._encoder.restore(np.load(member, allow_pickle=False))
