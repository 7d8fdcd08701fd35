import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from predictive_agent import PredictiveAgent
from predictive_agent.buffer.rows import TransitionBatch
from predictive_agent.config import RiskProfile
from predictive_agent.exploration.ensemble_bonus import EnsembleBonus
from predictive_agent.features.extraction import read_states
from predictive_agent.interfaces import ActionValues
from predictive_agent.regression.forest import find_leaves
from predictive_agent.values.fitted_q import ForestQFunction

EXPLORATION_SCALE = 1.5


class PenalizeFirstAnswers(gym.RewardWrapper):
    """Gives the first six answers a reward of -1, even if they are correct."""

    answer_count = 0

    def reward(self, reward):
        if abs(reward) != 1:
            return reward
        self.answer_count += 1
        return -1.0 if self.answer_count <= 6 else reward


def test_terminal_actions_are_retried_after_early_penalties():
    for seed in range(3):
        env = PenalizeFirstAnswers(gym.make("PredictiveAgent/FoveaShapesEasy-v0"))
        agent = PredictiveAgent(env, seed=seed).learn(800)
        assert (agent.learner.buffer.get_rows().metadata["reward"] == 1).sum() > 10


@pytest.fixture(scope="module")
def context(record_random_policy, create_fit_context):
    env = gym.make("Pendulum-v1")
    return create_fit_context(env, record_random_policy(env, 300), hope=EXPLORATION_SCALE)


@pytest.fixture(scope="module")
def q_function(context):
    return ForestQFunction(context, context.model_fit.model.features)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 999), st.integers(0, 7))
def test_bonus_is_an_upper_confidence_bound(context, q_function, seed, phase):
    rng = np.random.default_rng(seed)
    action_count = context.action_count
    action_visits = rng.choice([0, 2, 10, 30, 400], action_count)
    termination_counts = rng.binomial(action_visits, rng.random(action_count))
    actions = np.repeat(np.arange(action_count), action_visits)
    terminated = np.concatenate(
        [np.arange(visits) < count for visits, count in zip(action_visits, termination_counts, strict=True)]
    )
    indices = np.arange(len(actions))
    batch = TransitionBatch(indices, indices + 1, actions, np.zeros(len(actions), np.float32), terminated)
    profile = RiskProfile(*rng.random(4).tolist())
    mean_td_error = rng.random()
    row = int(rng.integers(len(context.rows.values)))

    q_function.bonus = EnsembleBonus(context, batch, profile, mean_td_error)
    q_function.bonus.set_phase(phase)
    values = ActionValues.allocate(action_count)
    q_function.estimate_action_values(context.rows, row, np.arange(action_count), True, values)

    forest = q_function.q_forest.forest
    state = read_states(context.rows, np.array([row]), context.model_fit.model.features)
    leaves = find_leaves(forest, state)[:, 0]
    visit_counts = forest.counts[leaves].mean(axis=0)
    schedule = context.config.schedule
    peak_range = schedule.peak_scales[phase % 4] * context.model_fit.rewards.reward_range
    error_scale = schedule.visit_count_scales[phase % 4] * profile.count_bonus_scale * mean_td_error
    count_term = (error_scale + profile.reward_range_bonus * peak_range) / np.sqrt(1 + visit_counts)
    disagreement_term = schedule.ensemble_std_scales[phase % 4] * forest.means[leaves].std(axis=0)
    config = context.config.ensemble_bonus
    is_undersampled = (
        (termination_counts > action_visits / 2)
        & (action_visits < config.max_undersampled_count)
        & (action_visits < config.max_undersampled_fraction * action_visits.mean())
    )
    expected = EXPLORATION_SCALE * (count_term + disagreement_term + np.where(is_undersampled, peak_range, 0))
    assert not context.model_fit.rewards.is_sparse
    assert values.visit_counts == pytest.approx(visit_counts)
    assert values.optimistic_q_values - values.q_values == pytest.approx(expected, abs=1e-4)
