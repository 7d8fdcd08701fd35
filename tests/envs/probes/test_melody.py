import itertools

import numpy as np
import pytest


@pytest.mark.parametrize("beat", [False, True])
def test_the_notes_of_the_tune_are_rewarded(make_env, sample_transitions, beat):
    env = make_env("Melody", beat=beat)
    tune = env.unwrapped.task.table
    for timestep, (observation, action, reward, _) in enumerate(sample_transitions(env, 300)):
        position = timestep % 16
        assert (observation[0], reward) == (position if beat else 0, action == tune[position])


def test_the_last_note_does_not_determine_the_next(make_env, compute_lookup_accuracy):
    tune = make_env("Melody").unwrapped.task.table
    assert np.bincount(tune).tolist() == [2] * 8
    assert compute_lookup_accuracy(np.roll(tune, 1), tune) < 0.7


def test_rewards_are_flipped_at_the_given_rate(make_env, sample_transitions):
    env = make_env("Melody", wrong_rewards=0.2)
    notes = itertools.cycle(env.unwrapped.task.table)
    is_flipped = [
        reward != (action == next(notes)) for _, action, reward, _ in sample_transitions(env, 4_000)
    ]
    assert np.mean(is_flipped) == pytest.approx(0.2, abs=0.02)
