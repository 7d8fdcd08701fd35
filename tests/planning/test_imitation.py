import gymnasium as gym
import numpy as np
import pytest

from predictive_agent import PredictiveAgent
from predictive_agent.config import Config, ImitationConfig
from predictive_agent.planning.imitation import detect_delayed_label


def test_relabelling_learns_faster_than_exploration_alone():
    def compute_training_reward(is_enabled):
        env = gym.make("PredictiveAgent/TextDialogue-v0", phrases=6)
        agent = PredictiveAgent(env, seed=1, config=Config(imitation=ImitationConfig(is_enabled=is_enabled)))
        return agent.learn(5_000).learner.buffer.get_rows().metadata["reward"].sum()

    assert compute_training_reward(True) > 1.5 * compute_training_reward(False)


@pytest.mark.parametrize(
    ("env_id", "delay"), [("TextDialogue-v0", 4), ("Pursuit-v0", None), ("Taxi-v4", None)]
)
def test_delayed_label_is_detected_only_where_one_exists(env_id, delay):
    learner = PredictiveAgent(env_id, seed=0).learn(2_500).learner
    rows = learner.buffer.get_rows()
    features = learner.model_fit.model.features
    label = detect_delayed_label(rows, rows.find_transitions(), features, 12, ImitationConfig())
    if delay is None:
        assert label is None
    else:
        labelled_rows = np.flatnonzero(label.label_rows >= 0)
        assert features["channel"][label.feature] == 0
        assert set(label.label_rows[labelled_rows] - labelled_rows) == {delay}
