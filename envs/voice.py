"""Audio export for `VoiceParrot`: synthesises an episode's formants, and saves them as a WAV file."""

import os
import wave
from typing import Any

import gymnasium as gym
import numpy as np

from predictive_agent._utils.arrays import FloatArray
from predictive_agent._utils.files import FilePath
from predictive_agent.envs.base.single_env import TaskEnv
from predictive_agent.envs.speech.voice_parrot import VoiceParrot

SAMPLE_RATE = 16_000
STEP_SECONDS = 0.25
FADE_SECONDS = 0.03
PEAK_AMPLITUDE = 0.7
FORMANT_HALF_WIDTH_HZ = 60
FORMANT_GAINS = (1, 0.5)
PARROT_PITCH_HZ = 120


def save_wav(env: gym.Env[Any, Any], path: FilePath) -> None:
    """Write the outer channel of a `VoiceParrot` environment's current episode, a quarter second per step."""
    base_env = env.unwrapped
    if not isinstance(base_env, TaskEnv) or not isinstance(task := base_env.task, VoiceParrot):
        raise ValueError(f"{base_env} has no sound: only a single VoiceParrot environment does")
    formants = task.get_formant_history(base_env.states[0])
    if not formants.any():
        raise gym.error.ResetNeeded("No episode has begun: call reset() before save_wav()")
    is_teacher = np.arange(len(formants)) < task.word_length
    pitches = PARROT_PITCH_HZ * np.where(is_teacher, task.formant_scale**2, 1)
    segments = list(map(_synthesize_vowel, 1000 * formants, pitches, strict=True))
    _write_wav(path, np.concatenate(segments))


def _synthesize_vowel(formants_hz: FloatArray, pitch_hz: float) -> FloatArray:
    """Return one step's samples in [-1, 1], by additive synthesis. Formants of zero give silence.

    The harmonics of `pitch_hz` are weighted by a Lorentzian peak at each of the two formants.
    """
    times = np.arange(int(SAMPLE_RATE * STEP_SECONDS)) / SAMPLE_RATE
    if not formants_hz.any():
        return np.zeros_like(times)
    harmonics = np.arange(pitch_hz, SAMPLE_RATE / 2, pitch_hz)
    resonances = 1 / (1 + ((harmonics[:, None] - formants_hz) / FORMANT_HALF_WIDTH_HZ) ** 2)
    amplitudes = resonances @ FORMANT_GAINS
    samples = amplitudes @ np.sin(2 * np.pi * np.outer(harmonics, times))
    envelope = np.minimum(np.minimum(times, STEP_SECONDS - times) / FADE_SECONDS, 1)
    return PEAK_AMPLITUDE * envelope * samples / np.abs(samples).max()


def _write_wav(path: FilePath, samples: FloatArray) -> None:
    """Write samples in [-1, 1] as mono 16-bit PCM."""
    with wave.open(os.fspath(path), "wb") as file:
        file.setnchannels(1)
        file.setsampwidth(2)
        file.setframerate(SAMPLE_RATE)
        file.writeframes((samples * 32_767).astype(np.int16).tobytes())
