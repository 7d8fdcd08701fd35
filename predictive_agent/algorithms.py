"""The two compositions of the learner's parts: the model-based agent, and the diary agent."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from predictive_agent._utils.fit_cache import CachedStep
from predictive_agent.features.candidates import create_candidates
from predictive_agent.features.extraction import FeatureKeys, is_observation_feature
from predictive_agent.interfaces import BehaviorModel, BufferContext, FitContext, ValueEstimator
from predictive_agent.models.fitting import ModelFitResult, fit_dynamics_model
from predictive_agent.models.model_codec import decode_model_fit, encode_model_fit
from predictive_agent.values.cycle_penalty import CyclePenalty
from predictive_agent.values.nearest_neighbor import NearestNeighborEstimator
from predictive_agent.values.table import fit_estimators


class FittedComponents(NamedTuple):
    """Everything that one refit derives from the buffer."""

    behavior_model: BehaviorModel
    estimators: Sequence[ValueEstimator]  # in the order in which they are asked
    uses_history: bool  # whether values depend on earlier rows of the episode
    cycle_penalty: CyclePenalty | None = None
    model_fit: ModelFitResult | None = None


class Algorithm(NamedTuple):
    fit_components: Callable[[BufferContext, FeatureKeys], FittedComponents]
    """Takes the warm-start features too."""
    has_model: bool
    """Without one, the first transition is enough for a fit, and trial actions are uniformly random."""


def _fit_models(context: BufferContext, warm_start_features: FeatureKeys) -> ModelFitResult:
    rows, max_lag, config = context.rows, context.settings.history, context.config
    candidates = create_candidates(rows, context.is_categorical, max_lag, config)
    return fit_dynamics_model(
        rows,
        rows.find_transitions(),
        candidates,
        context.action_components,
        max_lag,
        warm_start_features,
        config,
    )


def _fit_model_based(context: BufferContext, warm_start_features: FeatureKeys) -> FittedComponents:
    rows = context.rows
    step = CachedStep(
        name="model",
        compute=lambda: _fit_models(context, warm_start_features),
        encode=encode_model_fit,
        decode=lambda reader: decode_model_fit(
            reader, rows, context.action_components, context.settings.history, context.config
        ),
    )
    model_fit = context.load_or_compute(step, context.is_categorical, context.action_components)
    context = FitContext(**vars(context), model_fit=model_fit)
    features = model_fit.model.features
    uses_history = bool(((features["lag"] != 0) | ~is_observation_feature(rows, features)).any())
    return FittedComponents(
        model_fit.behavior_model, fit_estimators(context), uses_history, CyclePenalty(context), model_fit
    )


def _fit_diary(context: BufferContext, warm_start_features: FeatureKeys) -> FittedComponents:
    estimator = NearestNeighborEstimator()
    estimator.fit(context)
    return FittedComponents(estimator, [estimator], uses_history=context.settings.history > 0)


MODEL_BASED = Algorithm(_fit_model_based, has_model=True)
DIARY = Algorithm(_fit_diary, has_model=False)
