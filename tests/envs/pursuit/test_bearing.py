import cmath
import math

import numpy as np


def test_the_kernel_matches_the_reference_implementation(make_env):
    env = make_env("PursuitBearing", max_episode_steps=-1)
    rng = np.random.default_rng(0)
    observation, _ = env.reset(seed=0)
    state = env.unwrapped.states[0]
    target = complex(state.dx, state.dy)
    heading = cmath.rect(1, state.heading * math.pi / 8)
    capture_count = 0
    for _ in range(2_000):
        assert observation[0] == ((target / heading).imag > 0)
        action = observation[0] if rng.random() < 0.9 else rng.integers(2)
        heading *= cmath.rect(1, math.pi / 8 if action else -math.pi / 8)
        target -= heading
        observation, reward, *_ = env.step(action)
        assert reward == (abs(target) <= 1)
        if reward:
            target = complex(state.dx, state.dy)
            capture_count += 1
            assert 8 <= abs(target) <= 16
    assert capture_count > 50
