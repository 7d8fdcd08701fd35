import pytest

from predictive_agent import PredictiveAgent
from predictive_agent.config import Config, ScreeningConfig


@pytest.mark.parametrize("env_id", ["PickAndBasketBearing-v0", "PursuitBearing-v0", "Looming-v0"])
def test_aliased_states_are_learned_with_short_lags(env_id, evaluate_mean_return):
    agent = PredictiveAgent(env_id, seed=3).learn(3_000)
    assert evaluate_mean_return(agent, agent.env, 5) >= 0.85 * agent.env.spec.reward_threshold
    assert agent.learner.model_fit.model.features["lag"].max(initial=0) <= 2


def test_reward_feature_is_kept_under_stochastic_dynamics():
    # The lower threshold selects the input letter at once. This seed then adds the timestep before the reward's lag.
    config = Config(screening=ScreeningConfig(min_lagged_correlation=0.5))
    agent = PredictiveAgent("TextParrot-v0", seed=6, config=config).learn(700)
    assert agent.learner.model_fit.model.features["lag"].max() == 4
