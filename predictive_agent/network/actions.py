"""The route from the nodes' outputs to the environment's action, and from its action mask back to the nodes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from predictive_agent._utils.arrays import Array, BoolArray, FloatArray
from predictive_agent.network.signals import Signal, SignalValues
from predictive_agent.spaces.actions import ActionDiscretizer


class ActionRouting:
    """`signals` has one for each component of the action. `options` has each node's, in execution order."""

    def __init__(
        self,
        discretizer: ActionDiscretizer,
        signals: Sequence[Signal],
        options: Mapping[str, Sequence[Signal]],
    ) -> None:
        self.discretizer = discretizer
        self.signals = signals
        self._node_names = list(options)
        self.levels = [np.unique(column) for column in discretizer.values.T]
        """The sorted values of each component."""
        self.components: dict[str, set[int]] = {}
        """By signal name: the components that it sets, directly or as an option of a node that does."""
        for component, signal in enumerate(signals):
            self.components.setdefault(signal.name, set()).add(component)
        for name in reversed(self._node_names):
            for option in options[name]:
                self.components.setdefault(option.name, set()).update(self.components.get(f"{name}.B", ()))
        self.is_reachable = np.ones(discretizer.action_count, bool)
        """Shape (action_count,): whether each component of the action is in the range of its signal."""
        for signal, column in zip(signals, discretizer.values.T, strict=True):
            if signal.is_categorical:
                self.is_reachable &= (signal.start <= column) & (column < signal.stop)

    def find_earlier_signals(self, name: str) -> list[Signal]:
        """Return the action's signals whose nodes run before the node `name`."""
        earlier_names = self._node_names[: self._node_names.index(name)]
        return [signal for signal in self.signals if signal.producer in earlier_names]

    def build_action(self, rows: FloatArray) -> Any:
        """Return an action, or a batch, from the values of `signals`, of shape (..., component_count)."""
        arrays = []
        for part in self.discretizer.encoder.parts:
            array = rows[..., part.channels].reshape((*rows.shape[:-1], *part.shape))
            if isinstance(part.space, spaces.Box):
                arrays.append(np.asarray(array.clip(part.space.low, part.space.high), part.space.dtype))
            else:
                arrays.append(array.astype(part.space.dtype)[()])  # a scalar for Discrete
        return _nest_arrays(self.discretizer.space, iter(arrays))

    def check_action(self, action: Any, is_legal: BoolArray) -> None:
        """Raise ValueError unless the mask `is_legal`, of shape (action_count,), allows `action`."""
        index = self.discretizer.find_indices(self.discretizer.encoder.encode(action)[None])[0]
        if not is_legal[index]:
            raise ValueError(
                f"the action mask forbids {self.discretizer.names[index]}, and the wiring of 'body', "
                f"{[signal.name for signal in self.signals]}, could not avoid it. A Speaker, a Chooser between the "
                "ticks of its clock, and a Chooser with no legal move cannot obey a mask: put a Chooser with every "
                "move before the body, as insert does, or learn with use_masking=False"
            )


def _nest_arrays(space: spaces.Space[Any], arrays: Iterator[Array]) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _nest_arrays(subspace, arrays) for key, subspace in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_nest_arrays(subspace, arrays) for subspace in space)
    return next(arrays)


class ActionMask:
    """The legal actions at one timestep. They narrow as the nodes set the action's components in turn."""

    def __init__(self, routing: ActionRouting, is_legal: BoolArray) -> None:
        self._routing = routing
        # Both have shape (count, component_count).
        self._legal_actions = routing.discretizer.values[is_legal & routing.is_reachable]
        self._remaining_actions = self._legal_actions

    def fix_components(self, signals: Sequence[Signal], values: SignalValues) -> None:
        """Keep only the actions that agree with those of `signals` that are wired to the environment."""
        for component, signal in enumerate(self._routing.signals):
            if signal in signals:
                level = self._round_to_level(component, np.array(values[signal.name]))
                self._remaining_actions = self._remaining_actions[
                    self._remaining_actions[:, component] == level
                ]

    def find_legal_rows(
        self, outputs: Sequence[Signal], outcomes: Sequence[Signal], rows: FloatArray
    ) -> BoolArray | None:
        """Return which of a node's possible outputs, of shape (row_count, output_count), can be part of a legal action.

        Returns None if the mask does not concern the node, or if none can.
        """
        # A node learns about its outcomes whichever node chose them, so earlier choices do not restrict those.
        masks = [
            mask
            for signals, actions in ((outputs, self._remaining_actions), (outcomes, self._legal_actions))
            if (mask := self._match_rows(signals, rows, actions)) is not None
        ]
        if not masks:
            return None
        is_legal = np.logical_and.reduce(masks)
        return is_legal if is_legal.any() else None

    def _match_rows(
        self, signals: Sequence[Signal], rows: FloatArray, actions: FloatArray
    ) -> BoolArray | None:
        matches = [
            self._round_to_level(component, rows[:, index])[:, None] == actions[:, component]
            for index, signal in enumerate(signals)
            for component in self._routing.components.get(signal.name, ())
        ]
        return np.all(matches, axis=0).any(axis=1) if matches else None

    def _round_to_level(self, component: int, values: FloatArray) -> FloatArray:
        levels = self._routing.levels[component]
        return levels[np.searchsorted((levels[:-1] + levels[1:]) / 2, values)]
