"""The two interfaces of a kind of node: its declaration (`NodeSpec`) and its running instance (`Node`)."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Protocol, Self
from zipfile import ZipFile

import numpy as np

from predictive_agent._utils.arrays import FloatArray
from predictive_agent.network.actions import ActionMask, ActionRouting
from predictive_agent.network.signal_log import SignalLog
from predictive_agent.network.signals import InputLayout, Signal, SignalValues


class Ports(NamedTuple):
    """The signals that one node writes and reads. Each comment gives the name in the wiring table."""

    outputs: list[Signal]  # B or G
    inputs: list[Signal]  # the node's bare name
    costs: list[Signal]  # wish
    clocks: list[Signal]  # clock
    options: list[Signal]  # options
    outcomes: list[Signal]  # outcome
    echoes: list[Signal]  # echo
    delayed_producers: frozenset[str]  # inputs from these nodes, itself or later ones, lag by one timestep


class StepContext(NamedTuple):
    """What all nodes are told about the current timestep."""

    is_online: bool  # True in `begin` and `step`, which have rewards and learn; False in `predict`
    deterministic: bool = True
    done: bool = False  # terminated or truncated
    terminated: bool = False
    mask: ActionMask | None = None


class BuildContext(NamedTuple):
    """What a new node may depend on."""

    seed: int  # the network's
    nodes: Mapping[str, Node]  # those that are already built, which includes every encoder
    buffer_owner: str  # the node whose replay buffer it uses: usually itself


class NodeStatistics(NamedTuple):
    """Counts over a node's most recent timesteps."""

    unique_input_count: int
    unique_code_count: int


class SignalResolver(Protocol):
    """The part of `ResolvedGraph` that a spec may call while the graph is under construction."""

    def get_node_spec(self, name: str) -> NodeSpec | None: ...
    def is_wired(self, name: str, port: str) -> bool: ...
    def resolve_port(self, name: str, port: str) -> list[Signal]: ...


def create_wiring_error(target: str, reason: str) -> ValueError:
    """Return the error for an invalid row of the wiring table, whose key is `target`."""
    name, _, port = target.partition(".")
    return ValueError(f"invalid wiring at the {port or 'input'} of {name!r}: {reason}")


class NodeSpec(ABC):
    """A node as the user declares it. A spec holds no learned state, so it can be reused."""

    kind: ClassVar[str]
    """Identifies the class in saved files."""
    port_names: ClassVar[tuple[str, ...]]
    output_name: ClassVar[str] = "B"
    contributes_to_group_output: ClassVar[bool] = False
    defines_codes: ClassVar[bool] = False
    """Whether the node assigns the meaning of its outputs, so that rebuilding it invalidates its readers."""

    @abstractmethod
    def resolve_outputs(self, name: str, resolver: SignalResolver) -> list[Signal]:
        """Return the output signals of the node called `name`, apart from its cost output."""

    @abstractmethod
    def has_cost_output(self, name: str, resolver: SignalResolver) -> bool:
        """Return whether `<name>.W` exists."""

    def check_ports(self, name: str, ports: Ports) -> None:
        """Raise ValueError if `ports` violate a constraint that is specific to this kind of node."""
        return

    def get_sharing_key(self, name: str, ports: Ports) -> object:
        """Return a value that is equal for nodes whose replay buffers would be identical."""
        return name

    @abstractmethod
    def create_node(self, name: str, ports: Ports, context: BuildContext) -> Node:
        """Return an untrained node."""

    def format_kind(self) -> str:
        """Return the node's kind, as drawings show it."""
        return type(self).__name__

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Return the constructor's arguments as JSON values."""

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        """The inverse of `to_dict`."""
        return cls(**fields)


class Node(ABC):
    """A running node. Per-episode state is passed to `step`, so one node can serve a batch of episodes."""

    def __init__(self, name: str, ports: Ports) -> None:
        self.name = name
        self.ports = ports
        self.input_layout = InputLayout(ports.inputs)
        self.is_frozen = False
        self.is_cost_output_wired = False

    @property
    @abstractmethod
    def component(self) -> Any:
        """The object that `network[name]` returns."""

    @property
    def owns_model(self) -> bool:
        """False if what the node has learned is stored in another node."""
        return True

    @property
    def uses_history(self) -> bool:
        """Whether the node's output depends on earlier timesteps."""
        return bool(self.ports.delayed_producers)

    @abstractmethod
    def step(self, state: Any, values: SignalValues, context: StepContext) -> Any:
        """Read the inputs from `values`, write the outputs to it, and return the next per-episode state.

        `state` is None at the start of an episode. It must not be modified: the caller of `predict` owns it.
        """

    def apply_outcome(self, state: Any, values: SignalValues) -> Any:
        """Return `state`, corrected by the `outcome` port. It is called after all nodes have stepped."""
        return state

    @abstractmethod
    def learn_from_log(self, log: SignalLog, routing: ActionRouting) -> None:
        """Train a newly created node on the history of its signals."""

    @abstractmethod
    def compute_statistics(self, log: SignalLog, window: int) -> NodeStatistics | None:
        """Return counts over the last `window` timesteps, or None if the √S rule does not apply to the node."""

    @abstractmethod
    def save_model(self, archive: ZipFile, stem: str) -> None:
        """Write what the node has learned, if anything, to the member named `stem` plus an extension."""

    @abstractmethod
    def load_model(self, archive: ZipFile, stem: str) -> None:
        """The inverse of `save_model`. Nodes are loaded in the order of their declaration."""

    def read_inputs(self, log: SignalLog) -> FloatArray:
        """Return the logged inputs as the node received them, of shape (timestep_count, input_count)."""
        return log.read_rows(self.ports.inputs, self.ports.delayed_producers)

    def read_action_indices(self, log: SignalLog) -> FloatArray:
        """Return the logged action indices, of shape (timestep_count,). They are 0 for a node without actions."""
        return np.zeros(len(log))

    def write_outputs(self, values: SignalValues, row: Any = None) -> None:
        """Write `row`, of length output_count, to the output signals. None writes their default values."""
        for index, signal in enumerate(self.ports.outputs):
            values[signal.name] = signal.start if row is None else float(row[index])
