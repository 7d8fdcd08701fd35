"""A network as the user declares it: nodes, groups of nodes, and the wiring table."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from predictive_agent.network.node import NodeSpec
from predictive_agent.network.signals import ENV_NAME, get_node_name

type Names = str | Sequence[str]


class NetworkSpec(NamedTuple):
    """Edits return a new spec, so that an invalid edit leaves the network unchanged."""

    nodes: dict[str, NodeSpec]  # in execution order
    groups: dict[str, list[str]]  # each group's members
    wiring: dict[str, list[str]]  # each target's sources

    @classmethod
    def create(
        cls, nodes: Mapping[str, NodeSpec], groups: Mapping[str, Names], wiring: Mapping[str, Names]
    ) -> Self:
        """Return a spec whose names and types are valid. `ResolvedGraph` validates the wiring."""
        spec = cls(
            dict(_check_mapping("neurons", nodes)),
            _check_name_lists("organs", groups),
            _check_name_lists("wiring", wiring),
        )
        for name in (*spec.nodes, *spec.groups):
            is_duplicate = name in spec.nodes and name in spec.groups
            if not name or "." in name or name == ENV_NAME or is_duplicate:
                raise ValueError(
                    f"invalid name {name!r}: names in neurons and organs must be unique and non-empty, "
                    f"contain no dot, and differ from {ENV_NAME!r}"
                )
        for name, node_spec in spec.nodes.items():
            if not isinstance(node_spec, NodeSpec):
                raise TypeError(f"neuron {name!r} must be a Chooser, Listener or Speaker, not {node_spec!r}")
        for group, members in spec.groups.items():
            for member in members:
                if member not in spec.nodes:
                    raise ValueError(f"organs[{group!r}] contains {member!r}, which is not a neuron")
                if (first_group := spec.find_group(member)) != group:
                    raise ValueError(f"neuron {member!r} is in two organs, {first_group!r} and {group!r}")
        return spec

    def check_node_name(self, name: str) -> None:
        if name not in self.nodes:
            raise ValueError(f"there is no neuron {name!r}; the neurons are {', '.join(self.nodes)}")

    def get_node_index(self, name: str) -> int:
        """Return a node's index in the execution order."""
        self.check_node_name(name)
        return list(self.nodes).index(name)

    def find_group(self, name: str) -> str | None:
        return next((group for group, members in self.groups.items() if name in members), None)

    def replace_wiring(self, rows: Mapping[str, Names]) -> NetworkSpec:
        """Return a spec in which `rows` replace the rows with the same keys. An empty row is removed."""
        return NetworkSpec.create(self.nodes, self.groups, {**self.wiring, **_check_mapping("wiring", rows)})

    def add_node(self, name: str, node_spec: NodeSpec, before: str | None) -> NetworkSpec:
        """Return a spec with a new node, which runs just before the node `before`, or last."""
        if name in self.nodes:
            raise ValueError(f"there is already a neuron {name!r}")
        nodes = list(self.nodes.items())
        index = len(nodes) if before is None else self.get_node_index(before)
        nodes.insert(index, (name, node_spec))
        return NetworkSpec.create(dict(nodes), self.groups, self.wiring)

    def remove_node(self, name: str) -> NetworkSpec:
        """Return a spec without the node and the rows of its ports."""
        self.check_node_name(name)
        return NetworkSpec.create(
            {other: node_spec for other, node_spec in self.nodes.items() if other != name},
            {group: [other for other in members if other != name] for group, members in self.groups.items()},
            {target: sources for target, sources in self.wiring.items() if get_node_name(target) != name},
        )


def to_name_sequence(names: Names) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def format_target(name: str, port: str) -> str:
    """Return the key of a port's row in the wiring table."""
    return name if port == "input" else f"{name}.{port}"


def _check_mapping(parameter: str, mapping: Mapping[str, object]) -> Mapping[str, Any]:
    if not isinstance(mapping, Mapping) or not all(isinstance(key, str) for key in mapping):
        raise TypeError(f"{parameter} must be a dict with string keys, not {mapping!r}")
    return mapping


def _check_name_lists(parameter: str, mapping: Mapping[str, Names]) -> dict[str, list[str]]:
    """Return `mapping` with each value as a list of names, and without the empty ones."""
    name_lists = {}
    for key, value in _check_mapping(parameter, mapping).items():
        names = to_name_sequence(value)
        if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
            raise TypeError(f"{parameter}[{key!r}] must be a name or a list of names, not {names!r}")
        if names:
            name_lists[key] = list(names)
    return name_lists
