import numpy as np
import pytest

from predictive_agent.envs.speech.voice_parrot import FORMANTS


def test_each_observation_is_a_noisy_vowel_in_the_speakers_voice(make_env):
    env = make_env("VoiceParrot")
    rng = np.random.default_rng(0)
    errors = []
    for seed in range(200):
        first_observation, _ = env.reset(seed=seed)
        actions = rng.integers(9, size=8)
        observations, rewards, terminated, *_ = zip(*map(env.step, actions), strict=True)
        observations = np.array([first_observation, *observations])
        word = env.unwrapped.states[0].word[:4]
        noiseless = np.vstack([1.25 * FORMANTS[word], FORMANTS[[0, *actions[4:]]]])
        assert np.allclose(observations[:, :2], noiseless, rtol=0.1001)
        assert observations[:, 4].tolist() == [0] * 4 + [1] * 5
        assert np.array_equal(observations[:, 2:4], observations[:, :2] * observations[:, 4:])
        assert (list(rewards), sum(terminated)) == ([0] * 4 + list((actions[4:] == word) / 4), 1)
        errors += list(observations[:4, :2] / noiseless[:4] - 1)
    assert np.std(errors) == pytest.approx(0.1 / np.sqrt(6), rel=0.1)


@pytest.mark.parametrize("scale", [np.log, np.asarray])
def test_producing_the_nearest_sound_is_not_enough(make_env, evaluate_mean_return, scale):
    def create_nearest_sound_policy(env):
        observations = []

        def select_action(observation):
            if observation[4]:
                return 1 + np.linalg.norm(scale(FORMANTS[1:]) - scale(observations.pop(0)), axis=1).argmin()
            observations.append(observation[:2])
            return 0

        return select_action

    assert evaluate_mean_return(make_env("VoiceParrot"), 200, create_nearest_sound_policy) < 0.7
