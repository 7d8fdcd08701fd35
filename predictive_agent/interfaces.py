"""The protocols between the learner's parts, and the records that they exchange.

No part writes to another's state, and no query changes what a later query returns.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from predictive_agent._utils.arrays import BoolArray, FloatArray, IntArray, RecordArray
from predictive_agent._utils.fit_cache import CachedStep, FitCache
from predictive_agent._utils.rng import create_rng_state
from predictive_agent.buffer.rows import BufferView
from predictive_agent.config import Config, Settings
from predictive_agent.models.fitting import ModelFitResult


class ActionValues(NamedTuple):
    """Each array has one entry for each candidate action. The caller allocates them."""

    q_values: FloatArray  # the discounted return; while exploring, with the bonuses of later steps
    optimistic_q_values: FloatArray  # the same plus the action's own exploration bonus
    visit_counts: FloatArray  # how often the action was taken in matching states

    @classmethod
    def allocate(cls, candidate_count: int) -> Self:
        return cls(np.zeros(candidate_count), np.zeros(candidate_count), np.zeros(candidate_count))


class FeatureValues(NamedTuple):
    features: RecordArray  # (feature_count,) of FEATURE_DTYPE
    values: FloatArray  # (feature_count,)


NO_FEATURES = FeatureValues(np.zeros(0), np.zeros(0))


class Evidence(NamedTuple):
    """What the Q of one action rests on. An estimator leaves out what it does not have."""

    source: str  # names the estimator in explanations
    transitions: IntArray  # the buffer rows that they arrive at, by descending weight
    state: FeatureValues = NO_FEATURES  # by descending importance
    next_state: FeatureValues = NO_FEATURES  # this and the next three are the prediction
    probability: float = 0.0
    reward: float = 0.0
    termination_probability: float = 0.0
    plan: tuple[int, ...] = ()  # the greedy actions that would follow


@dataclass(frozen=True)
class BufferContext:
    """The buffer at a refit, which has at least one transition. It is read-only."""

    rows: BufferView
    evicted_row_count: int  # constant until the next refit
    is_categorical: BoolArray  # (channel_count,)
    action_components: FloatArray  # (action_count, component_count)
    settings: Settings
    config: Config
    seed: int
    cache: FitCache | None = field(default=None, kw_only=True)  # see `load_or_compute`

    @property
    def action_count(self) -> int:
        return len(self.action_components)

    def create_rng_state(self) -> IntArray:
        """Return a generator state that the seed and the buffer determine, so that loading repeats the fit."""
        return create_rng_state(self.seed, self.evicted_row_count + len(self.rows.values))

    def load_or_compute[T](self, step: CachedStep[T], *inputs: Any) -> T:
        """Return the result of `step`, which a saved agent stores. An estimator need not use this.

        `inputs` are the arrays and scalars that the result depends on, besides this context.
        """
        if self.cache is None:
            return step.compute()
        return self.cache.load_or_compute(step, (self.settings, self.config, self.seed, *inputs))


@dataclass(frozen=True)
class FitContext(BufferContext):
    """The buffer, and the models that were fitted to it."""

    model_fit: ModelFitResult


class ValueEstimator(Protocol):
    """Estimates Q. Each refit creates a new one. Actions are indices.

    The `rows` of a query may be the buffer or the window of a `predict` call, in which there are no rewards.
    All arrays are C-contiguous, and `candidates` is int64.
    """

    def fit(self, context: FitContext) -> None: ...

    def observe_transition(self, rows: BufferView, row: int) -> None:
        """Update from `row`, the newest of the buffer. If it begins an episode, its `previous_row` is -1."""

    def estimate_action_values(
        self, rows: BufferView, row: int, candidates: IntArray, explore: bool, out: ActionValues
    ) -> bool:
        """Fill `out` for the state at `row`, with bonuses if `explore`. Return False to defer to the next estimator."""

    def get_evidence(self, buffer_rows: BufferView, rows: BufferView, row: int, action: int) -> Evidence:
        """Return the transitions of `buffer_rows` behind the Q of `action` in the state at `row` of `rows`."""


class BehaviorModel(Protocol):
    def predict_action(self, rows: BufferView, row: int) -> int:
        """Return the default action in the state at `row`."""

    def predict_legal_actions(self, rows: BufferView, row: int) -> BoolArray | None:
        """Return the mask of matching states, of shape (action_count,), or None if no action has been masked."""


class DynamicsModel(Protocol):
    """States have shape (batch_size, feature_count)."""

    @property
    def features(self) -> RecordArray: ...

    def predict_transitions(
        self, states: FloatArray, actions: IntArray
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return the next states, the rewards, and the probabilities of termination."""

    def predict_rewards(self, states: FloatArray) -> FloatArray:
        """Return an array of shape (batch_size, action_count)."""


class ExplorationBonus(Protocol):
    def set_phase(self, phase: int) -> None:
        """Take the weights of this phase of the bonus schedule."""
