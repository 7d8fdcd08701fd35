import pytest


@pytest.mark.parametrize("delay", [1, 8])
def test_a_strike_follows_each_cue_after_the_delay(make_env, sample_transitions, delay):
    env = make_env("Warning", delay=delay)
    cues = [0] * delay
    for observation, is_guarding, reward, next_observation in sample_transitions(env, 3_000):
        cues.append(int(observation[0]))
        is_hit = bool(cues[-delay] and not is_guarding)
        expected_reward = (-1 if is_hit else 0) - (0.1 if is_guarding else 0)
        assert (next_observation[1], reward) == (is_hit, pytest.approx(expected_reward))
    assert sum(cues) == pytest.approx(3_000 / (10 + delay), rel=0.15)


@pytest.mark.parametrize("guard_steps", [[], range(1, 9), range(6, 9), range(200), range(0, 200, 2)], ids=str)
def test_imprecisely_timed_guards_miss_the_threshold(make_env, reaches_threshold, guard_steps):
    def create_policy(env):
        steps_since_cue = 99

        def select_action(observation):
            nonlocal steps_since_cue
            steps_since_cue = 1 if observation[0] else steps_since_cue + 1
            return int(steps_since_cue in guard_steps)

        return select_action

    assert not reaches_threshold(make_env("Warning"), create_policy)
