"""Name resolution and validation of a network's wiring."""

import difflib

from predictive_agent.network.actions import ActionRouting
from predictive_agent.network.network_spec import NetworkSpec, format_target
from predictive_agent.network.node import NodeSpec, Ports, create_wiring_error
from predictive_agent.network.signals import (
    ENV_COST,
    ENV_NAME,
    Signal,
    create_indexed_names,
    create_signals,
    get_cost_name,
    get_node_name,
)
from predictive_agent.spaces.actions import ActionDiscretizer
from predictive_agent.spaces.observations import ObservationEncoder

PORT_NAMES = ("input", "wish", "clock", "options", "outcome", "echo")
GROUP_PORT_NAMES = ("input", "wish")  # a node inherits these from its group
REQUIRED_PORT_NAMES = ("input", "wish")  # of the nodes that have them
FEEDBACK_PORT_NAMES = ("input", "outcome")  # these may read nodes that run later

# An error lists all of a producer's sources up to the first count, and otherwise the closest matches.
MAX_LISTED_SOURCES = 8
MAX_SUGGESTED_SOURCES = 5


class ResolvedGraph:
    """A `NetworkSpec` with every name resolved to signals. The constructor raises ValueError on invalid wiring.

    A *target* is a key of the wiring table, and a *source* is a name in one of its rows.
    """

    def __init__(
        self,
        spec: NetworkSpec,
        observation_encoder: ObservationEncoder,
        action_discretizer: ActionDiscretizer,
    ) -> None:
        self.spec = spec
        self.observation_signals = _create_observation_signals(observation_encoder)
        self._resolution_stack: list[str] = []
        for target in spec.wiring:
            self._check_target(target)
            self.resolve_target(target)
        self.ports = {name: self._resolve_ports(name) for name in spec.nodes}
        self.buffer_owners = self._find_buffer_owners()
        """For each node, the first node whose replay buffer would be identical to its own."""
        self.action_signals = self.resolve_target(ENV_NAME)
        self._check_action_signals(action_discretizer)
        options = {name: ports.options for name, ports in self.ports.items()}
        self.routing = ActionRouting(action_discretizer, self.action_signals, options)

    def get_node_spec(self, name: str) -> NodeSpec | None:
        return self.spec.nodes.get(name)

    def is_wired(self, name: str, port: str) -> bool:
        return format_target(name, port) in self.spec.wiring

    def resolve_target(self, target: str) -> list[Signal]:
        """Return the signals in one row of the wiring table."""
        if target in self._resolution_stack:
            raise create_wiring_error(target, "it depends on itself")
        self._resolution_stack.append(target)
        signals = []
        for source in self.spec.wiring.get(target, ()):
            signals += self.resolve_source(source, target)
        self._resolution_stack.pop()
        return signals

    def resolve_source(self, source: str, target: str) -> list[Signal]:
        """Return the signals that `source` stands for. `target` is used in error messages."""
        producer = get_node_name(source)
        if producer == ENV_NAME:
            available = self._get_env_sources(source)
        elif producer in self.spec.groups:
            available = self._get_group_sources(producer, source)
        elif producer in self.spec.nodes:
            available = self._get_node_sources(producer)
        else:
            producers = ", ".join((ENV_NAME, *self.spec.nodes, *self.spec.groups))
            raise create_wiring_error(
                target, f"unknown source {source!r}; it must begin with one of {producers}"
            )
        if not available.get(source):
            suggestions = [name for name, signals in available.items() if signals]
            if len(suggestions) > MAX_LISTED_SOURCES:
                suggestions = difflib.get_close_matches(source, suggestions, MAX_SUGGESTED_SOURCES, cutoff=0)
            raise create_wiring_error(
                target,
                f"unknown source {source!r}; {producer!r} provides {', '.join(suggestions) or 'nothing'}",
            )
        return available[source]

    def resolve_port(self, name: str, port: str) -> list[Signal]:
        """Return the signals at a node's port: its group's, then its own. Only inputs are deduplicated."""
        if port not in self.spec.nodes[name].port_names:
            return []
        signals = []
        if port in GROUP_PORT_NAMES and (group := self.spec.find_group(name)):
            signals += self.resolve_target(format_target(group, port))
        signals += self.resolve_target(format_target(name, port))
        if not signals and port in REQUIRED_PORT_NAMES:
            raise create_wiring_error(format_target(name, port), "it needs at least one source")
        return list(dict.fromkeys(signals)) if port == "input" else signals

    def _get_env_sources(self, source: str) -> dict[str, list[Signal]]:
        """Return the environment's sources, including `source` if it is a prefix pattern such as `body.x*`."""
        available = {ENV_NAME: self.observation_signals, ENV_COST.name: [ENV_COST]}
        available |= {signal.name: [signal] for signal in self.observation_signals}
        if source.endswith("*") and source not in available:
            prefix = source.removesuffix("*")
            available[source] = [
                signal for signal in self.observation_signals if signal.name.startswith(prefix)
            ]
        return available

    def _get_group_sources(self, group: str, source: str) -> dict[str, list[Signal]]:
        # Resolved only on demand, since the group's cost may be wired to the group's own B.
        if source == get_cost_name(group) and (costs := self.resolve_target(format_target(group, "wish"))):
            return {source: costs}
        outputs = []
        for member in self.spec.groups[group]:
            member_spec = self.spec.nodes[member]
            if member_spec.contributes_to_group_output:
                outputs += member_spec.resolve_outputs(member, self)
        return {f"{group}.B": outputs}

    def _get_node_sources(self, name: str) -> dict[str, list[Signal]]:
        node_spec = self.spec.nodes[name]
        outputs = node_spec.resolve_outputs(name, self)
        available = {f"{name}.{node_spec.output_name}": outputs}
        if node_spec.has_cost_output(name, self):
            available[get_cost_name(name)] = [Signal(get_cost_name(name))]
        return available | {signal.name: [signal] for signal in outputs}

    def _resolve_ports(self, name: str) -> Ports:
        node_spec = self.spec.nodes[name]
        outputs = node_spec.resolve_outputs(name, self)
        signals_by_port = {port: self.resolve_port(name, port) for port in PORT_NAMES}
        pending_nodes = frozenset(list(self.spec.nodes)[self.spec.get_node_index(name) :])
        for port, signals in signals_by_port.items():
            for signal in signals:
                _check_connection(name, port, signal, pending_nodes)
        ports = Ports(
            outputs=outputs,
            inputs=signals_by_port["input"],
            costs=signals_by_port["wish"],
            clocks=signals_by_port["clock"],
            options=signals_by_port["options"],
            outcomes=signals_by_port["outcome"],
            echoes=signals_by_port["echo"],
            delayed_producers=pending_nodes & {signal.producer for signal in signals_by_port["input"]},
        )
        node_spec.check_ports(name, ports)
        return ports

    def _find_buffer_owners(self) -> dict[str, str]:
        names = list(self.spec.nodes)
        keys = [self.spec.nodes[name].get_sharing_key(name, self.ports[name]) for name in names]
        return {name: names[keys.index(key)] for name, key in zip(names, keys, strict=True)}

    def _check_target(self, target: str) -> None:
        port_names: dict[str, tuple[str, ...]] = {ENV_NAME: ("input",)}
        port_names |= dict.fromkeys(self.spec.groups, GROUP_PORT_NAMES)
        port_names |= {name: node_spec.port_names for name, node_spec in self.spec.nodes.items()}
        name = get_node_name(target)
        if name not in port_names:
            raise ValueError(
                f"wiring has the key {target!r}, but {name!r} is not one of {', '.join(port_names)}"
            )
        valid_targets = [format_target(name, port) for port in port_names[name]]
        if target not in valid_targets:
            raise create_wiring_error(target, f"unknown port; the valid keys are {', '.join(valid_targets)}")

    def _check_action_signals(self, action_discretizer: ActionDiscretizer) -> None:
        expected_signals = create_signals(
            action_discretizer.space, create_indexed_names("action", action_discretizer.components.shape[1])
        )
        if len(self.action_signals) != len(expected_signals):
            raise create_wiring_error(
                ENV_NAME,
                f"{action_discretizer.space} takes {len(expected_signals)} signals, not {len(self.action_signals)}",
            )
        for signal, expected in zip(self.action_signals, expected_signals, strict=True):
            if signal.producer == ENV_NAME or not signal.name.startswith(f"{signal.producer}.B"):
                raise create_wiring_error(ENV_NAME, f"each source must be a neuron's B, not {signal.name}")
            if not signal.is_subset_of(expected):
                raise create_wiring_error(
                    ENV_NAME,
                    f"{signal.name} outputs {signal.format_range()}, but the action takes {expected.format_range()}",
                )


def _create_observation_signals(observation_encoder: ObservationEncoder) -> list[Signal]:
    """The channels go by index if their names are not unique, or if one would collide with the environment's cost."""
    names = [f"{ENV_NAME}.{name}" for name in observation_encoder.names]
    if len(set(names)) < len(names) or ENV_COST.name in names:
        names = [f"{ENV_NAME}.{index}" for index in range(observation_encoder.channel_count)]
    return create_signals(observation_encoder.space, names)


def _check_connection(name: str, port: str, signal: Signal, pending_nodes: frozenset[str]) -> None:
    """`pending_nodes` have not yet run in a timestep when the node `name` runs."""
    target = format_target(name, port)
    if port != "wish" and signal.name == get_cost_name(signal.producer):
        raise create_wiring_error(
            target, f"{signal.name} can only feed a wish port, because predict receives no rewards"
        )
    if port not in FEEDBACK_PORT_NAMES and signal.producer in pending_nodes:
        raise create_wiring_error(
            target, f"{signal.name} is not computed yet; declare {signal.producer!r} before {name!r}"
        )
