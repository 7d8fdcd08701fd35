"""The explanation of a network's action."""

from textwrap import indent

from predictive_agent.explanations.explanation import Explanation


class NetworkExplanation(dict[str, Explanation]):
    """The explanation of each policy node that acted in one timestep, by name and in execution order."""

    @property
    def qualities(self) -> list[tuple[str, float]]:
        """The label and the Q-value of every action of those nodes."""
        return [
            (f"{name}: {action_name}", q_value)
            for name, explanation in self.items()
            for action_name, q_value in explanation.qualities
        ]

    def __str__(self) -> str:
        if not self:
            return "no neuron chose a move\nNone was due on this tick."
        sections = [
            f"{name}: {indent(str(explanation), '  ').lstrip()}" for name, explanation in self.items()
        ]
        return "\n".join([f"chosen by {', '.join(self)}", *sections])
