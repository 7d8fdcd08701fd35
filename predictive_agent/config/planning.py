"""Configs of the planners."""

from typing import Annotated, NamedTuple

from predictive_agent._utils.config import Count, Fraction, NonNegative, Positive, PositiveCount, Range


class PlanningConfig(NamedTuple):
    min_coverage: Fraction = 0.7
    """The model coverage from which planning is used, in a deterministic environment."""
    max_termination_rate: Fraction = 0.5
    """Continuous states are planned over only if fewer transitions than this fraction terminate."""
    always_plan: bool = False
    """Plan whatever the diagnostics say."""
    tolerance: NonNegative = 2e-3
    """Policy iteration stops when no value changes by this many reward ranges."""
    iterations_per_horizon: NonNegative = 0.3
    """Policy iterations at a refit, for each step of the horizon 1 / (1 - discount)."""
    base_iteration_count: Count = 10
    """Further policy iterations."""
    evaluation_sweep_count: Count = 4
    """Sweeps of policy evaluation in each iteration."""
    max_row_count: PositiveCount = 500_000
    """The latest transitions, from which edges and visit counts are built."""


class TabularPlannerConfig(NamedTuple):
    min_trusted_accuracy: Fraction = 0.85
    """The accuracy from which the model is trusted to generate unseen states, unless it is stochastic."""
    untrusted_confidence_scale: Fraction = 0.5
    """Multiplies the probability of an untrusted model's predictions, in the uncertainty penalty."""
    max_edge_count: Annotated[int, Range(1_024, 10**8)] = 1_200_000
    """State-action pairs in the MDP."""
    base_state_count: PositiveCount = 1_000
    """States that the MDP may hold before any transition."""
    states_per_transition: Count = 20
    """Further states for each transition, so that a refit's cost is linear in the buffer."""
    max_local_expansion: Annotated[int, Range(2, 10**5)] = 500
    """Temporary states around one that the MDP lacks. Each adds about 2 microseconds to `predict`."""
    min_reach_probability: Fraction = 0.05
    """A less probable state is not generated."""
    max_termination_probability: Fraction = 0.9
    """An edge that is more likely to terminate generates no state."""
    min_continuation_probability: Annotated[float, Range(1e-6, 1)] = 0.1
    """The lower bound of that probability where a fitted Q is divided by it."""
    max_successor_count: PositiveCount = 16
    """Successors of one edge. A further one replaces the least probable."""
    observed_iteration_count: Count = 8
    """Policy iterations over the states that a new observation adds."""
    temporary_iteration_count: Count = 15
    """Policy iterations over temporary states."""
    neighborhood_size: Annotated[int, Range(1, 10**6)] = 400
    """States around the current one that are updated when its intrinsic value falls."""
    min_remaining_bonus_fraction: Fraction = 0.99
    """That update happens when less than this fraction of the intrinsic value remains."""
    linear_window_scale: NonNegative = 200.0
    """An edge averages over 1 + this * s + `quadratic_window_scale` * s ** 2 visits, for stochasticity s."""
    quadratic_window_scale: NonNegative = 1_000.0
    """See `linear_window_scale`."""
    termination_prior_scale: NonNegative = 20.0
    """The predicted termination probability counts for this * s ** 2 visits."""


class KernelPlannerConfig(NamedTuple):
    max_support_count: Annotated[int, Range(1, 10**5)] = 3_500
    """Support states."""
    max_edge_count: Count = 80_000
    """With many actions there are fewer support states, to keep within this many state-action pairs."""
    min_support_count: PositiveCount = 200
    """That limit never reduces them below this."""
    terminal_state_divisor: PositiveCount = 8
    """At most the number of support states divided by this are added for observed terminations."""
    observed_state_count: PositiveCount = 5_000
    """Support states are drawn from this many first transitions, and as many spaced over all."""
    rollout_length: PositiveCount = 25
    """Steps of one model rollout."""
    rollout_action_change_probability: Fraction = 0.5
    """The probability that a rollout draws a new action at a step."""
    rollout_states_per_observed: Annotated[float, Range(0, 100)] = 3.5
    """Rollout states for each observed state."""
    max_rollout_source_count: PositiveCount = 3_000
    """Observed states that count for that ratio."""
    use_invariants: bool = True
    """Discard rollout states that violate a quadratic invariant of the observed ones."""
    neighbor_count: Annotated[int, Range(1, 128)] = 12
    """Support states that an edge leads to."""
    query_neighbor_count: Annotated[int, Range(1, 128)] = 56
    """The same for an edge from the current state, where a smoother estimate justifies the cost."""
    bias_correction_count: Count = 3
    """Rounds of moving the kernel weights' centroid to the predicted state."""
    bias_correction_step: Positive = 6.0
    """The step size of a round, in inverse squared kernel radii."""
    min_weight_factor: Annotated[float, Range(1e-6, 1)] = 0.1
    """A round multiplies no weight by less than this."""
    action_repeat_distance: NonNegative = 0.75
    """An action is repeated until the state has moved this many standard deviations."""
    max_action_repeat: Annotated[int, Range(1, 1_000)] = 3
    """Steps for which it is repeated at most."""
    min_leaf_termination_count: Count = 40
    """A leaf's termination probability is used if it rests on this many terminations."""
    min_leaf_termination_probability: Fraction = 0.9
    """It must also be at least this."""
    distance_penalty: NonNegative = 0.01
    """The cost of a step at one standard deviation from the mean state, in median rewards, if episodes terminate."""
    max_squared_distance: NonNegative = 9.0
    """That cost stops growing at this mean squared distance."""


class AliasingConfig(NamedTuple):
    min_aliasing_score: NonNegative = 0.3
    """States are treated as aliased above this score. 1 means never."""
    second_mode_prior_count: NonNegative = 4.0
    """Visits that the second mode of an aliased self-loop counts for. 0 turns it off."""
    max_recurring_feature_count: Count = 16
    """A state with more features hardly ever recurs by chance, so any recurrence is a cycle."""
    cycle_match_bits: Annotated[float, Range(1e-6, 32)] = 5.0
    """With fewer features, a sequence of states must carry this many bits for its recurrence to be a cycle."""


class ImitationConfig(NamedTuple):
    is_enabled: bool = True
    """Look for a delayed label of the rewarded action."""
    sample_size: PositiveCount = 300
    """Rewarded transitions that are examined, and as many unrewarded ones."""
    min_sample_size: PositiveCount = 8
    """Transitions of each kind that are needed."""
    max_median_fraction: Fraction = 0.5
    """A feature that has one value after this fraction of the rewarded actions marks the goal, and is no label."""
    min_rewarded_match_rate: Fraction = 0.95
    """How often the label must repeat the effect of a rewarded action."""
    max_unrewarded_match_rate: Fraction = 0.3
    """How often it may repeat that of another."""
    max_row_count: PositiveCount = 10_000
    """The latest transitions that are relabelled."""


class MinimaxConfig(NamedTuple):
    min_outcome_fraction: Fraction = 0.1
    """An outcome is ignored below this fraction of the count of its edge's most frequent outcome."""
    reward_level_count: Annotated[int, Range(2, 1_024)] = 32
    """Rewards are rounded to this many levels to tell outcomes apart."""
    max_iteration_count: PositiveCount = 30
    """Rounds of choosing the worst outcomes, and policy iterations in each."""
