"""What the model's diagnostics say about planning with it."""

from predictive_agent.interfaces import FitContext
from predictive_agent.planning.mdp import MDPParameters


def should_plan(context: FitContext) -> bool:
    """Return whether planning is expected to beat fitted Q-iteration."""
    fit = context.model_fit
    config = context.config.planning
    if not context.settings.lookahead:
        return False
    if config.always_plan or (context.settings.opponent and fit.is_discrete):
        return True
    transition_count = len(fit.valid_rows)
    if transition_count <= 1 or not len(fit.model.features):
        return False
    # Support states cannot cover many dimensions, and add nothing where most steps terminate.
    if not fit.is_discrete and not (
        fit.model.is_low_dimensional and fit.rewards.termination_rate < config.max_termination_rate
    ):
        return False
    # The more outcomes an edge has, the more visits it needs, or the planner favours the lucky edges.
    stochasticity = fit.diagnostics.stochasticity
    if transition_count * (1 - stochasticity) ** 2 < fit.diagnostics.edge_count * stochasticity**2:
        return False
    return 1 - fit.diagnostics.coverage <= (1 - config.min_coverage) * (1 - stochasticity) ** 2


def is_model_trusted(context: FitContext) -> bool:
    """Return whether a discrete model may generate states that were never observed."""
    diagnostics = context.model_fit.diagnostics
    is_accurate = diagnostics.accuracy >= context.config.tabular_planner.min_trusted_accuracy
    return is_accurate and diagnostics.stochasticity < context.config.diagnostics.stochastic_threshold


def is_aliased(context: FitContext) -> bool:
    """Return whether distinct states of the environment appear to share one feature vector."""
    return context.model_fit.diagnostics.aliasing_score > context.config.aliasing.min_aliasing_score


def is_recurrence_rare(context: FitContext) -> bool:
    """Return whether the state has so many features that it hardly ever recurs by chance."""
    return len(context.model_fit.model.features) > context.config.aliasing.max_recurring_feature_count


def get_train_cycle_window(context: FitContext) -> int:
    """Return the steps within which a recurrence counts as a cycle while exploring, or 0 if none does."""
    return context.settings.history if is_aliased(context) or is_recurrence_rare(context) else 0


def get_mdp_parameters(context: FitContext) -> MDPParameters:
    rewards = context.model_fit.rewards
    discount = context.settings.discount
    return MDPParameters(
        feature_count=len(context.model_fit.model.features),
        action_count=context.action_count,
        discount=discount,
        default_value=min(rewards.median_reward, 0) / (1 - discount),
        tolerance=context.config.planning.tolerance * rewards.reward_range,
    )
