import gymnasium as gym
import numpy as np
import pytest


@pytest.mark.parametrize(("relevant_count", "noise_count"), [(1, 0), (2, 8), (2, 30)])
def test_the_relevant_channels_determine_the_reward(
    make_env, sample_transitions, relevant_count, noise_count
):
    env = make_env("Wildcard", relevant_channels=relevant_count, noise_channels=noise_count)
    obey_values = env.unwrapped.task.obey_values
    correct_actions = []
    for observation, action, reward, _ in sample_transitions(env, 2_000):
        correct_actions.append(all(observation[channel] in values for channel, values in obey_values.items()))
        assert reward == (1 if action == correct_actions[-1] else -1)
    assert len(obey_values) == relevant_count
    assert np.mean(correct_actions) == pytest.approx(0.5, abs=0.04)


def test_observations_never_repeat_and_no_single_channel_determines_the_action(compute_lookup_accuracy):
    env = gym.make_vec("PredictiveAgent/Wildcard-v0", 20_000)
    observations = env.reset(seed=0)[0]
    should_obey = env.step(np.ones(20_000, int))[1] == 1
    assert len(np.unique(observations, axis=0)) == len(observations)
    assert sorted(len(set(channel)) for channel in observations.T) == [6, 6] + [256] * 8
    assert max(compute_lookup_accuracy(channel, should_obey) for channel in observations.T) < 0.85
