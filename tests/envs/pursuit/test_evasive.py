import numpy as np

ACTION_OFFSETS = [(dx, dy) for dy in (-1, 0, 1) for dx in (-1, 0, 1)]


def test_the_kernel_matches_the_reference_implementation(make_env):
    env = make_env("PursuitEvasive", patience=3)
    rng = np.random.default_rng(0)
    state = env.unwrapped.states[0]
    turn_count = 0
    for episode in range(20):
        observation, _ = env.reset(seed=episode)
        target = observation[:2]
        pursuer = target - observation[2:]
        heading = [1, -1j, -1, 1j][state.heading]
        chase_steps = 0
        for _ in range(100):
            action_offset = np.sign(observation[2:]) if rng.random() < 0.7 else rng.integers(-1, 2, 2)
            target = (target + [int(heading.real), int(heading.imag)]) % 15
            pursuer = pursuer + action_offset
            offset = (target - pursuer + 7) % 15 - 7
            chase_steps = chase_steps + 1 if abs(offset).max() <= 1 else 0
            if chase_steps == 3:
                heading *= -1j
                chase_steps = 0
                turn_count += 1
            observation, reward, *_ = env.step(ACTION_OFFSETS.index(tuple(action_offset)))
            assert (observation.tolist(), reward) == ([*target, *offset], not offset.any())
    assert turn_count > 10


def test_linear_extrapolation_misses_the_threshold(make_env, reaches_threshold):
    def create_extrapolating_policy(env):
        previous_target = np.zeros(2, int)

        def select_action(observation):
            velocity = (observation[:2] - previous_target + 7) % 15 - 7
            previous_target[:] = observation[:2]
            return ACTION_OFFSETS.index(tuple(np.sign(observation[2:] + velocity)))

        return select_action

    assert not reaches_threshold(make_env("PursuitEvasive"), create_extrapolating_policy)
