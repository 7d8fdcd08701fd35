import wave

import gymnasium as gym
import numpy as np
import pytest

from predictive_agent.envs.voice import save_wav


def test_the_wav_file_has_the_formants_of_each_step(make_env, tmp_path):
    env = make_env("VoiceParrot")
    observations = [env.reset(seed=0)[0], *(env.step(action)[0] for action in (0, 0, 0, 0, 1, 5, 0, 8))]
    save_wav(env, tmp_path / "word.wav")
    with wave.open(str(tmp_path / "word.wav")) as file:
        sample_rate = file.getframerate()
        segments = np.frombuffer(file.readframes(-1), np.int16).reshape(9, -1)
    assert segments.shape[1] == sample_rate / 4
    for samples, (f1, f2, *_) in zip(segments, observations, strict=True):
        spectrum = np.abs(np.fft.rfft(samples))
        kilohertz = np.fft.rfftfreq(len(samples), 1_000 / sample_rate)
        assert samples.any() == (f1 > 0)
        if f1 == 0:
            continue
        for formant in (f1, f2):
            is_near = np.abs(kilohertz - formant) < (f2 - f1) / 2
            assert kilohertz[np.where(is_near, spectrum, 0).argmax()] == pytest.approx(formant, abs=0.1)


def test_save_wav_needs_a_voice_parrot_that_was_reset(make_env, tmp_path):
    for env in (
        make_env("TextParrot"),
        gym.make("CartPole-v1"),
        gym.make_vec("PredictiveAgent/VoiceParrot-v0"),
    ):
        with pytest.raises(ValueError, match="has no sound"):
            save_wav(env, tmp_path / "word.wav")
    with pytest.raises(gym.error.ResetNeeded):
        save_wav(make_env("VoiceParrot"), tmp_path / "word.wav")
