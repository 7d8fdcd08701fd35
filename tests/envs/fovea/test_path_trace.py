import gymnasium as gym
import numpy as np
import pytest

from predictive_agent.envs import reference_policy

DIRECTIONS = [(-1, 0), (1, 0), (0, -1), (0, 1)]


def get_path(state, length=24):
    return list(zip(state.path_x.tolist(), state.path_y.tolist(), strict=True))[: length + 1]


def observe_reference(path, gaze):
    """Rasterize the path, and average blocks of the image."""
    image = np.zeros((81, 81))
    for x, y in np.subtract(path, gaze):
        if max(abs(x), abs(y)) <= 13:
            image[39 + 3 * y : 42 + 3 * y, 39 + 3 * x : 42 + 3 * x] = 1
    rings = []
    for side in (1, 3, 9, 27):
        ring_slice = slice(40 - 3 * side // 2, 41 + 3 * side // 2)
        rings.append(np.delete(image[ring_slice, ring_slice].reshape(3, side, 3, side).mean(axis=(1, 3)), 4))
    return np.concatenate(rings) > 0.3


def test_the_kernel_matches_the_reference_implementation(make_env):
    env = make_env("PathTrace")
    rng = np.random.default_rng(0)
    for seed in range(20):
        env.reset(seed=seed)
        path = get_path(env.unwrapped.states[0])
        gaze = np.zeros(2, int)
        progress = 0
        done = False
        while not done:
            action = (
                np.dot(DIRECTIONS, path[progress + 1] - gaze).argmax()
                if rng.random() < 0.7
                else rng.integers(4)
            )
            gaze += DIRECTIONS[action]
            has_advanced = tuple(gaze) == path[progress + 1]
            progress += has_advanced
            observation, reward, terminated, truncated, info = env.step(action)
            assert np.array_equal(observation, observe_reference(path, gaze))
            assert (reward, terminated) == (1 / 24 if has_advanced else -0.01, progress == 24)
            assert info["is_success"] == terminated
            done = terminated or truncated


@pytest.mark.parametrize("length", [24, 48])
def test_paths_are_distinct_and_self_avoiding(length):
    vector_env = gym.make_vec("PredictiveAgent/PathTrace-v0", 300, length=length)
    vector_env.reset(seed=0)
    paths = np.array([get_path(state, length) for state in vector_env.states])
    assert len(np.unique(paths, axis=0)) == 300
    assert (np.abs(np.diff(paths, axis=1)).sum(axis=2) == 1).all()
    first, second = np.triu_indices(length + 1, 3)
    assert np.abs(paths[:, first] - paths[:, second]).max(axis=2).min() == 2


def test_one_observation_does_not_determine_the_direction(make_env, reaches_threshold):
    env = make_env("PathTrace")
    action_counts = {}
    for seed in range(1_000):
        observation, _ = env.reset(seed=1_000 + seed)
        policy = reference_policy(env)
        for _ in range(24):
            action = policy(observation)
            action_counts.setdefault(observation.tobytes(), np.zeros(4))[action] += 1
            observation = env.step(action)[0]
    assert sum(map(max, action_counts.values())) / 24_000 < 0.8
    assert not reaches_threshold(
        env, lambda env: lambda observation: np.argmax(action_counts.get(observation.tobytes(), 0))
    )
