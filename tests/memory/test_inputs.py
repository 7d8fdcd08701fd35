"""Motifs in streams with outliers, large offsets and text."""

import io

import numpy as np
import pytest
from gymnasium import spaces

from predictive_agent.config.features import OutlierConfig
from predictive_agent.features.stream_range import find_stream_range
from predictive_agent.memory import Analyser, ByChannel, Dictionary

SCALAR_SPACE = spaces.Box(-np.inf, np.inf, (), np.float64)
TEXT_SPACE = spaces.Text(9)


def create_level_encoder():
    return Analyser(Dictionary(SCALAR_SPACE, longest=1))


def create_noisy_levels():
    rng = np.random.default_rng(0)
    return rng.integers(4, size=300) + rng.normal(0, 0.02, 300)


def save_and_restore(encoder, new_encoder):
    np.savez(file := io.BytesIO(), **encoder.arrays())
    new_encoder.restore(np.load(io.BytesIO(file.getvalue())))
    return new_encoder


@pytest.mark.parametrize(
    ("offset", "indices", "outliers"),
    [
        (0, [0], 9_999),
        (0, [200], -1e30),
        (0, slice(5, None, 70), 9_999),
        (0, [9, 80, 150, 290], [500, -7e3, 9e4, 80]),
        (1.7e9, [], 0),
    ],
    ids=["first", "huge", "sentinel", "wild", "offset"],
)
def test_each_level_keeps_its_own_code(offset, indices, outliers):
    rows = offset + create_noisy_levels()
    rows[indices] = outliers
    encoder = create_level_encoder()
    for row in rows:
        encoder.step(row)
    encoder = save_and_restore(encoder, create_level_encoder())
    codes = [encoder.step(offset + level, learn=False) for level in range(4)]
    assert [encoder.dictionary[code].item() - offset for code in codes] == pytest.approx(range(4), abs=0.1)


@pytest.mark.parametrize("event", [[1.0], [0.4, 0.7, 1.0, 0.5]], ids=["spike", "burst"])
def test_rare_events_are_in_the_range(event):
    rows = np.tile([*event, *[0] * 60], 10) + np.random.default_rng(0).normal(0, 0.01, 10 * (60 + len(event)))
    assert find_stream_range(rows, OutlierConfig()) == (rows.min(), rows.max())


def test_single_precision_arrays_are_restored():
    encoder = create_level_encoder()
    codes = [encoder.step(0.1) for _ in range(20)]
    arrays = encoder.arrays()
    restored = create_level_encoder()
    restored.restore(arrays | {name: arrays[name].astype(np.float32) for name in ("frames", "values")})
    assert restored.step(0.1) == codes[-1] == 1


@pytest.mark.parametrize(
    "create_encoder",
    [lambda: Analyser(Dictionary(TEXT_SPACE, longest=1)), lambda: ByChannel(TEXT_SPACE, longest=1)],
    ids=["Analyser", "ByChannel"],
)
def test_texts_keep_their_codes_after_restoring(create_encoder):
    encoder = create_encoder()
    codes = [np.ravel(encoder.step(text))[0] for text in ["idle", "busy"] * 10]
    restored = save_and_restore(encoder, create_encoder())
    assert [np.ravel(restored.step(text))[0] for text in ("busy", "idle", "new")] == [codes[-1], codes[-2], 0]
    assert 0 != codes[-1] != codes[-2] != 0


def test_adopt_matches_texts_by_their_content():
    first, second = (Analyser(Dictionary(TEXT_SPACE, longest=1)) for _ in range(2))
    for first_text, second_text in [("idle", "busy"), ("busy", "idle")] * 20:
        first.step(first_text)
        second.step(second_text)
    code_table = first.dictionary.adopt(second.dictionary)
    assert code_table[second.step("idle")] == first.step("idle") != 0
