"""An agent and an actor as parts of a policy node."""

from collections.abc import Callable, Iterable
from typing import Self

from predictive_agent._utils.arrays import BoolArray
from predictive_agent.agent import PredictiveAgent
from predictive_agent.explanations.explanation import Precedent
from predictive_agent.rollout.actor import Actor


class NodeAgent(PredictiveAgent):
    """An agent whose transitions are also in its network's log, and in other nodes."""

    forget_in_network: Callable[[list[tuple[int, int]]], None] | None = None
    """Takes each transition's episode and step. A copy of the agent has none, and is independent."""

    def forget(self, precedents: Iterable[Precedent]) -> Self:
        """Erase these transitions from the whole network, and end its active episode."""
        if self.forget_in_network is None:
            return super().forget(precedents)
        self.forget_in_network([(precedent.episode, precedent.step) for precedent in precedents])
        return self


class SharedActor(Actor):
    """Acts on the rows that another actor records, under a mask of its own."""

    is_legal: BoolArray | None = None

    def _get_mask(self, row: int) -> BoolArray | None:
        return self.is_legal
