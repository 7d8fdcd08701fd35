"""Decoder nodes, which expand a code into the rows of its motif, one row per timestep."""

from dataclasses import asdict, dataclass
from typing import Any
from zipfile import ZipFile

from predictive_agent._utils.arrays import IntArray
from predictive_agent.memory import Dictionary, Synthesiser
from predictive_agent.memory.dictionary import CODE_COUNT, UNKNOWN_CODE
from predictive_agent.network.actions import ActionRouting
from predictive_agent.network.encoder_node import Listener
from predictive_agent.network.node import (
    BuildContext,
    Node,
    NodeSpec,
    Ports,
    SignalResolver,
    StepContext,
    create_wiring_error,
)
from predictive_agent.network.signal_log import SignalLog
from predictive_agent.network.signals import Signal, SignalValues, create_indexed_names, get_cost_name


@dataclass(frozen=True)
class Speaker(NodeSpec):
    """The spec of a decoder node. Its input is a code, and its output B the rows of that code's motif.

    `images` names the `Listener` whose codebook it uses. If `echo` is wired, the output W is the distance
    between the echo and the previous timestep's B.
    """

    images: str

    kind = "Speaker"
    port_names = ("input", "echo")

    def resolve_outputs(self, name: str, resolver: SignalResolver) -> list[Signal]:
        if not isinstance(resolver.get_node_spec(self.images), Listener):
            raise ValueError(
                f"neuron {name!r} has images={self.images!r}, which is not the name of a Listener"
            )
        encoder_inputs = resolver.resolve_port(self.images, "input")
        output_names = create_indexed_names(f"{name}.{self.output_name}", len(encoder_inputs))
        return [
            signal._replace(name=output_name)
            for signal, output_name in zip(encoder_inputs, output_names, strict=True)
        ]

    def has_cost_output(self, name: str, resolver: SignalResolver) -> bool:
        return resolver.is_wired(name, "echo")

    def check_ports(self, name: str, ports: Ports) -> None:
        valid_codes = Signal("", start=0, category_count=CODE_COUNT)
        if len(ports.inputs) != 1 or not ports.inputs[0].is_subset_of(valid_codes):
            actual = ", ".join(f"{signal.name} ({signal.format_range()})" for signal in ports.inputs)
            raise create_wiring_error(
                name, f"a Speaker takes one signal of codes from {valid_codes.format_range()}, not {actual}"
            )
        if ports.echoes and len(ports.echoes) != len(ports.outputs):
            raise create_wiring_error(
                f"{name}.echo",
                f"expected {len(ports.outputs)} signals, one for each channel of B, not {len(ports.echoes)}",
            )

    def create_node(self, name: str, ports: Ports, context: BuildContext) -> DecoderNode:
        return DecoderNode(name, ports, context.nodes[self.images].component.dictionary)

    def format_kind(self) -> str:
        return f"{super().format_kind()} of {self.images}"

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class DecoderNode(Node):
    """It reads an encoder node's codebook, and so has nothing to learn, save or load."""

    def __init__(self, name: str, ports: Ports, codebook: Dictionary) -> None:
        super().__init__(name, ports)
        self._decoder = Synthesiser(codebook)

    @property
    def component(self) -> Synthesiser:
        return self._decoder

    @property
    def owns_model(self) -> bool:
        return False

    @property
    def uses_history(self) -> bool:
        return super().uses_history or int(self._decoder.dictionary.lengths.max()) > 1

    def step(self, state: IntArray | None, values: SignalValues, context: StepContext) -> IntArray:
        if self.ports.echoes:
            # The outputs in `values` are still those of the previous timestep.
            values[get_cost_name(self.name)] = sum(
                _compute_distance(output, values[output.name], values[echo.name])
                for echo, output in zip(self.ports.echoes, self.ports.outputs, strict=True)
            )
        state = self._decoder.begin() if state is None else state.copy()
        (signal,) = self.ports.inputs
        code = int(values[signal.name]) if signal.contains(values[signal.name]) else UNKNOWN_CODE
        self.write_outputs(values, self._decoder.step(code, state))
        return state

    def learn_from_log(self, log: SignalLog, routing: ActionRouting) -> None:
        pass

    def compute_statistics(self, log: SignalLog, window: int) -> None:
        return None

    def save_model(self, archive: ZipFile, stem: str) -> None:
        pass

    def load_model(self, archive: ZipFile, stem: str) -> None:
        pass


def _compute_distance(signal: Signal, expected: float, actual: float) -> float:
    """Return the Hamming distance for a categorical `signal`, and the absolute difference otherwise."""
    return float(actual != expected) if signal.is_categorical else abs(actual - expected)
