import itertools

import numpy as np
import pytest


@pytest.mark.parametrize("oncoming", [False, True])
def test_the_kernel_matches_the_reference_implementation(make_env, oncoming):
    env = make_env("Looming", oncoming=oncoming)
    env.reset(seed=0)
    state = env.unwrapped.states[0]
    outcomes = set()
    for action in np.random.default_rng(0).choice(3, 5_000, p=(0.1, 0.7, 0.2)):
        distance = int(state.distance)
        speed = int(state.speed)
        progress = (0, 1, -1)[action]
        has_dodged = progress == -1 and distance <= speed
        distance -= speed if oncoming else speed * progress
        has_collided = distance <= 0 and not has_dodged
        (size, pain), reward, *_ = env.step(action)
        assert (pain, reward) == (has_collided, -1 if has_collided else 0.1 * progress)
        if has_collided or has_dodged:
            outcomes.add((has_collided, speed))
            assert 10 <= round(1 / size) <= 20
        else:
            assert size == pytest.approx(1 / min(distance, 20))
    assert outcomes == set(itertools.product((False, True), (1, 2, 3)))


@pytest.mark.parametrize("distances", [(), (1,), (2,), (3,), (1, 2), (1, 3), (2, 3), (1, 2, 3)], ids=str)
def test_retreating_at_fixed_distances_misses_the_threshold(make_env, reaches_threshold, distances):
    def select_action(observation):
        return 2 if round(1 / observation[0]) in distances else 1

    assert not reaches_threshold(make_env("Looming"), lambda env: select_action)
