"""One decision, with the evidence behind it."""

import itertools
import textwrap
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from predictive_agent._utils.arrays import IntArray
from predictive_agent.buffer.returns import compute_monte_carlo_returns
from predictive_agent.explanations.formatting import FeatureFormatter, Value, format_mapping, format_value
from predictive_agent.interfaces import ActionValues, Evidence
from predictive_agent.learner import Learner, StateEvaluation
from predictive_agent.policy import Decision, IndexedDecision
from predictive_agent.rollout.policy_state import DecisionPoint

PRINTED_PRECEDENT_COUNT = 3  # for each action
NO_EVIDENCE = Evidence("nothing yet", np.zeros(0, np.int64))


class Precedent(NamedTuple):
    """A matched transition from training. Episodes and steps count from 0."""

    episode: int
    step: int
    move: str
    """The action's name."""
    observation: dict[str, Value]
    """The next observation."""
    reward: float
    ended: bool
    """Whether the episode terminated."""
    total: float
    """The discounted return from the action to the end of what is recorded of its episode."""

    def __str__(self) -> str:
        reward = f"reward {format_value(self.reward)}{' and the end' if self.ended else ''}"
        outcome = f"{reward}, return {format_value(self.total)}; {format_mapping(self.observation, 5)}"
        return f"episode {self.episode}, step {self.step}, {self.move}: {outcome}"


class ActionExplanation(NamedTuple):
    """What the agent expects of one action, and why."""

    move: str
    """The action's name."""
    q: float
    hope: float
    """The part of `q` that is the action's own exploration bonus."""
    source: str
    observation: dict[str, Value]
    """The prediction of the selected channels, which is correct with `probability`."""
    probability: float
    reward: float
    ending: float
    """The probability of termination."""
    plan: list[str]
    """The greedy actions after this one, if a planner has them."""
    precedents: list[Precedent]
    """Those with the largest weights of the `support` transitions behind the action's Q."""
    support: int

    def format_lines(self) -> list[str]:
        source = f"from {self.source}"
        if self.hope:
            source += f", with {format_value(self.hope)} of hope"
        prediction = f"forecast: reward {format_value(self.reward)}, end {self.ending:.0%}"
        if self.observation:
            prediction += f"; at {self.probability:.0%}, {format_mapping(self.observation)}"
        lines = [source, prediction]
        if self.plan:
            runs = [(name, len(list(run))) for name, run in itertools.groupby(self.plan)]
            lines.append(
                "then: " + ", ".join(f"{name} ×{count}" if count > 1 else name for name, count in runs)
            )
        lines.append(f"precedents: {self.support:,}")
        return lines + [f"  {precedent}" for precedent in self.precedents[:PRINTED_PRECEDENT_COUNT]]


@dataclass(frozen=True, repr=False)
class Explanation:
    """Print it for the text."""

    decision: Decision
    reason: str
    cells: dict[str, Value]
    """The features that mattered, by descending importance, with their current values."""
    objective: ActionExplanation
    trial: ActionExplanation
    qualities: list[tuple[str, float]]
    """Every legal action's name and Q."""

    @property
    def precedents(self) -> list[Precedent]:
        """Those of both actions, as `PredictiveAgent.forget` takes them."""
        first = self.objective.precedents
        return first + [precedent for precedent in self.trial.precedents if precedent not in first]

    def __repr__(self) -> str:
        objective, trial = (
            textwrap.indent("\n".join(each.format_lines()), "  ") for each in (self.objective, self.trial)
        )
        decision = self.decision
        return (
            f"{self.reason}\n"
            f"cells: {format_mapping(self.cells) or 'none'}\n"
            f"objective move: {self.objective.move}, Q1 = {format_value(decision.q1)}\n{objective}\n"
            f"trial move ({decision.trial_kind}): {self.trial.move}, Q2 = {format_value(decision.q2)}\n{trial}"
        )


def explain_decision(
    learner: Learner, point: DecisionPoint, formatter: FeatureFormatter, max_precedent_count: int
) -> Explanation:
    """Explain the decision at `point`, citing up to `max_precedent_count` transitions for each of its two actions."""
    rows, row, decision, _ = point
    candidates, values, _, estimator = _reproduce_evaluation(learner, point)
    names = formatter.discretizer.names
    citer = _PrecedentCiter(learner, formatter)
    explanations = []
    state: dict[str, Value] = {}
    for action in (decision.default_action, decision.candidate_action):
        index = candidates.searchsorted(action)
        evidence = (
            estimator.get_evidence(learner.buffer.get_rows(), rows, row, action) if estimator else NO_EVIDENCE
        )
        features = formatter.decode_state(*evidence.state)
        state = features | state if action == decision.action else state | features
        explanations.append(
            ActionExplanation(
                move=names[action],
                q=float(values.optimistic_q_values[index]),
                hope=float(values.optimistic_q_values[index] - values.q_values[index]),
                source=evidence.source,
                observation=formatter.decode_state(*evidence.next_state),
                probability=evidence.probability,
                reward=evidence.reward,
                ending=evidence.termination_probability,
                plan=[names[planned] for planned in evidence.plan],
                precedents=citer.create_precedents(evidence.transitions[:max_precedent_count]),
                support=len(evidence.transitions),
            )
        )
    objective, trial = explanations
    q_values = [
        (names[action], float(q)) for action, q in zip(candidates, values.optimistic_q_values, strict=True)
    ]
    return Explanation(
        decision.decode(formatter.discretizer),
        _format_reason(decision, names),
        state,
        objective,
        trial,
        q_values,
    )


def _reproduce_evaluation(learner: Learner, point: DecisionPoint) -> StateEvaluation:
    """Return the values that the decision was made from. They must come out the same."""
    rows, row, decision, is_legal = point
    for explore in (False, True):
        evaluation = learner.evaluate_state(
            rows, row, explore, is_legal, ActionValues.allocate(learner.action_count)
        )
        q_values = dict(
            zip(evaluation.candidates.tolist(), evaluation.values.optimistic_q_values.tolist(), strict=True)
        )
        default_action = int(evaluation.candidates[evaluation.default_index])
        reproduced = default_action, q_values[default_action], q_values.get(decision.candidate_action)
        if reproduced == (decision.default_action, decision.default_q, decision.candidate_q):
            return evaluation
    raise ValueError(
        "the agent has learned since that decision, so its values are gone: call predict, and explain its state"
    )


class _PrecedentCiter:
    def __init__(self, learner: Learner, formatter: FeatureFormatter) -> None:
        self._formatter = formatter
        self._rows = rows = learner.buffer.get_rows()
        self._returns = np.zeros(len(rows.values))
        if len(transitions := rows.find_transitions()):
            self._returns[transitions] = compute_monte_carlo_returns(
                rows.get_batch(transitions), learner.settings.discount
            )

    def create_precedents(self, transitions: IntArray) -> list[Precedent]:
        batch = self._rows.get_batch(transitions)
        return [
            Precedent(
                episode=int(self._rows.metadata["episode"][row]),
                step=int(self._rows.metadata["episode_step"][row]) - 1,
                move=self._formatter.discretizer.names[action],
                observation=self._formatter.decode_observation(self._rows.values[row]),
                reward=float(self._rows.metadata["reward"][row]),
                ended=bool(terminated),
                total=float(self._returns[row]),
            )
            for _, row, action, _, terminated in zip(*batch, strict=True)
        ]


def _format_reason(decision: IndexedDecision, names: list[str]) -> str:
    if decision.candidate_action == decision.default_action:
        reason = "no other move is known to beat the habit, and the trial drew the same"
    elif decision.action == decision.default_action:
        reason = "the habit stands, as Q2 does not beat Q1"
    elif decision.candidate_q == decision.default_q:
        reason = "Q2 equals Q1, and while learning a tie goes to the trial"
    else:
        reason = (
            f"the trial wins, as Q2 beats Q1 by {format_value(decision.candidate_q - decision.default_q)}"
        )
    return f"{names[decision.action]}: {reason}"
