"""Action selection: the default (objective) action's Q1 against a candidate (trial) action's Q2."""

from typing import Any, Literal, NamedTuple

from predictive_agent._utils.arrays import IntArray
from predictive_agent._utils.jit import jit
from predictive_agent._utils.rng import sample_uniform
from predictive_agent.interfaces import ActionValues
from predictive_agent.spaces.actions import ActionDiscretizer


class Decision(NamedTuple):
    """One choice between the behaviour policy's action, `objective`, and a candidate, `trial`. Q is a return."""

    objective: Any
    q1: float
    trial: Any
    trial_kind: Literal["guess", "random"]
    """A guess is the greedy action."""
    q2: float
    action: Any


class IndexedDecision(NamedTuple):
    """A `Decision` with action indices."""

    default_action: int
    default_q: float
    candidate_action: int
    is_greedy: bool
    candidate_q: float
    action: int

    def decode(self, discretizer: ActionDiscretizer) -> Decision:
        objective, trial, action = map(
            discretizer.get_action, (self.default_action, self.candidate_action, self.action)
        )
        return Decision(
            objective,
            self.default_q,
            trial,
            "guess" if self.is_greedy else "random",
            self.candidate_q,
            action,
        )


@jit
def select_action(
    default_action: int, values: ActionValues, explore: bool, allow_greedy: bool, rng_state: IntArray
) -> tuple[float, int, bool, float, int]:
    """Return the fields of an `IndexedDecision` after `default_action`.

    The candidate is the greedy action if that beats Q1 without its own bonus, and is otherwise random. It is taken
    if Q2 is higher, or equal while exploring.
    """
    optimistic = values.optimistic_q_values
    default_q = optimistic[default_action]
    greedy_action = default_action
    if allow_greedy:
        for action in range(optimistic.size):
            if optimistic[action] > optimistic[greedy_action]:
                greedy_action = action
    is_greedy = values.q_values[greedy_action] > default_q
    candidate = greedy_action
    if not is_greedy:
        candidate = _sample_candidate(values, default_q, greedy_action != default_action, rng_state)
    candidate_q = optimistic[candidate]
    is_accepted = candidate_q > default_q or (explore and candidate_q == default_q)
    return default_q, candidate, is_greedy, candidate_q, candidate if is_accepted else default_action


@jit
def _sample_candidate(values: ActionValues, default_q: float, can_improve: bool, rng_state: IntArray) -> int:
    """Sample by the optimistic advantage over `default_q` if any is positive, and else by inverse visit count."""
    total_weight = 0.0
    candidate = 0
    for action in range(values.q_values.size):
        if can_improve:
            weight = max(values.optimistic_q_values[action] - default_q, 0.0)
        else:
            weight = 1 / (1 + values.visit_counts[action])
        total_weight += weight
        if sample_uniform(rng_state) * total_weight < weight:  # weighted reservoir sampling
            candidate = action
    return candidate
