from collections import Counter, defaultdict

import pytest


@pytest.fixture
def sample_transitions():
    def sample(env, step_count):
        """Yield (observation, action, reward, next_observation) under a uniformly random policy."""
        env.action_space.seed(0)
        observation, _ = env.reset(seed=0)
        for _ in range(step_count):
            action = env.action_space.sample()
            next_observation, reward, terminated, *_ = env.step(action)
            assert not terminated
            yield observation, action, reward, next_observation
            observation = next_observation

    return sample


@pytest.fixture
def compute_lookup_accuracy():
    def compute(keys, labels):
        """Return the accuracy of the best lookup table from key to label."""
        label_counts = defaultdict(Counter)
        for key, label in zip(keys, labels, strict=True):
            label_counts[key][label] += 1
        return sum(max(counts.values()) for counts in label_counts.values()) / len(labels)

    return compute
