"""A network's nodes and signal log: building the nodes for a graph, and stepping them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from predictive_agent._utils.arrays import BoolArray
from predictive_agent.network.actions import ActionMask
from predictive_agent.network.encoder_node import EncoderNode
from predictive_agent.network.graph import ResolvedGraph
from predictive_agent.network.node import BuildContext, Node, StepContext
from predictive_agent.network.policy_node import PolicyNode
from predictive_agent.network.signal_log import SignalLog
from predictive_agent.network.signals import ENV_NAME, SignalValues, create_action_signal, get_cost_name


class NetworkState(NamedTuple):
    """The state of one episode after one timestep."""

    values: SignalValues
    node_states: dict[str, Any]
    graph: ResolvedGraph


class NetworkRuntime:
    """Nodes of `previous_nodes` whose signals are unchanged are reused. The others are trained on `log`."""

    def __init__(
        self,
        graph: ResolvedGraph,
        log: SignalLog,
        seed: int,
        previous_nodes: Mapping[str, Node] | None = None,
    ) -> None:
        self.graph = graph
        self.log = log
        self._seed = seed
        log.retain_producers({ENV_NAME, *graph.spec.nodes})
        self.nodes = self._build_nodes(previous_nodes or {})
        """In execution order."""
        self.policy_nodes = {name: node for name, node in self.nodes.items() if isinstance(node, PolicyNode)}
        self.encoder_nodes = [node for node in self.nodes.values() if isinstance(node, EncoderNode)]

        # Reused nodes are modified only now, when the build can no longer fail.
        wired_costs = {signal.name for ports in graph.ports.values() for signal in ports.costs}
        for name, node in self.nodes.items():
            node.ports = graph.ports[name]
            node.is_cost_output_wired = get_cost_name(name) in wired_costs
        self._default_values: SignalValues = {
            signal.name: signal.start for ports in graph.ports.values() for signal in ports.outputs
        }

    def _build_nodes(self, previous_nodes: Mapping[str, Node]) -> dict[str, Node]:
        node_specs = self.graph.spec.nodes
        nodes: dict[str, Node] = {}
        recoded_names: set[str] = set()
        # Nodes that define codes are built first, because their readers must be trained on the new codes.
        for name in sorted(node_specs, key=lambda name: not node_specs[name].defines_codes):
            previous_node = previous_nodes.get(name)
            if previous_node is not None and self._is_reusable(previous_node, recoded_names):
                nodes[name] = previous_node
                continue
            nodes[name] = self._create_node(name, previous_node, nodes)
            if node_specs[name].defines_codes:
                recoded_names.add(name)
        return {name: nodes[name] for name in node_specs}

    def _is_reusable(self, node: Node, recoded_names: set[str]) -> bool:
        # A node that uses another's model is cheap to create, and that model may just have been rebuilt.
        if not node.owns_model or self.graph.buffer_owners[node.name] != node.name:
            return False
        ports = self.graph.ports[node.name]
        if any(signal.producer in recoded_names for signal in ports.inputs):
            return False
        # A new outcome affects only future actions, so the recorded transitions stay valid.
        return ports._replace(outcomes=[]) == node.ports._replace(outcomes=[])

    def _create_node(self, name: str, previous_node: Node | None, nodes: Mapping[str, Node]) -> Node:
        ports = self.graph.ports[name]
        buffer_owner = self.graph.buffer_owners[name]
        if previous_node is not None and len(previous_node.ports.options) != len(ports.options):
            self.log.remove_column(create_action_signal(name).name)  # the action indices change meaning
        try:
            node = self.graph.spec.nodes[name].create_node(
                name, ports, BuildContext(self._seed, nodes, buffer_owner)
            )
            node.learn_from_log(self.log, self.graph.routing)
        except ValueError as error:
            raise ValueError(f"neuron {name!r} cannot be built: {error}") from error
        if buffer_owner != name:
            node.is_frozen = nodes[buffer_owner].is_frozen
        elif previous_node is not None:
            node.is_frozen = previous_node.is_frozen
        return node

    def step(
        self,
        state: NetworkState | None,
        env_values: SignalValues,
        context: StepContext,
        is_legal: BoolArray | None,
    ) -> NetworkState:
        """Run every node once. `state` is None at the start of an episode, and is not modified.

        `is_legal` is the environment's action mask, of shape (action_count,).
        """
        if is_legal is not None:
            context = context._replace(mask=ActionMask(self.graph.routing, is_legal))
        # Until a node runs, its outputs keep the previous timestep's values.
        values = (self._default_values if state is None else state.values) | env_values
        node_states = {}
        for name, node in self.nodes.items():
            node_states[name] = node.step(None if state is None else state.node_states[name], values, context)
            if context.mask:
                context.mask.fix_components(node.ports.outputs, values)
        for name, node in self.nodes.items():
            if node.ports.outcomes:
                node_states[name] = node.apply_outcome(node_states[name], values)
        if context.is_online:
            self.log.append(
                values, is_episode_start=state is None, terminated=context.terminated, is_legal=is_legal
            )
        return NetworkState(values, node_states, self.graph)
