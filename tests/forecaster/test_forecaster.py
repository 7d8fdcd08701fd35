import copy
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gymnasium import spaces

from predictive_agent import Forecaster
from predictive_agent.forecaster import ForecasterConfig
from predictive_agent.forecaster.options import SEARCH_STRATEGIES

SCALAR_SPACE = spaces.Box(-np.inf, np.inf, (1,))
MIXED_SPACE = spaces.Dict(key=spaces.Discrete(3, start=-1), level=spaces.Box(-np.inf, np.inf, (2,)))
PATTERN = np.random.default_rng(0).integers(8, size=30)


def create_without_trees(space, **options):
    return Forecaster(space, templates=False, **options)


def create_mixed_rows(row_count):
    random_walk = np.random.default_rng(1).normal(size=(row_count, 2)).cumsum(axis=0)
    return {"key": np.resize([-1, 0, 1, 1], row_count), "level": random_walk}


@pytest.mark.parametrize("strategy", [name for name in SEARCH_STRATEGIES if name != "sample"])
def test_each_search_strategy_continues_a_pattern(strategy):
    forecaster = create_without_trees(spaces.Discrete(8, start=5), short_cut=strategy)
    forecaster.observe_many(5 + np.tile(PATTERN, 10))
    values, probabilities = forecaster.forecast(60)
    assert np.array_equal(values[:, 0], 5 + np.tile(PATTERN, 2))
    assert probabilities.mean() > 0.8


def test_search_strategies_reduce_comparison_count():
    rows = np.tile(PATTERN, 40)
    comparison_counts = {}
    for strategy in ("none", "filter", "sample", "reuse"):
        forecaster = create_without_trees(spaces.Discrete(8), short_cut=strategy)
        assert (forecaster.observe_many(rows).values[-300:, 0] == rows[-300:]).mean() > 0.6
        comparison_counts[strategy] = forecaster.compared
    assert comparison_counts["none"] == 2 * sum(range(len(rows) - 1))
    assert comparison_counts["sample"] == 2 * sum(int(row**0.5) for row in range(len(rows) - 1))
    assert comparison_counts["none"] / 9 > comparison_counts["filter"] > 10 * comparison_counts["reuse"]


def test_observe_equals_observe_many_and_forecast_changes_nothing():
    rows = create_mixed_rows(330)
    sequential = create_without_trees(MIXED_SPACE, capacity=256)
    batched = create_without_trees(MIXED_SPACE, capacity=256)
    expected = batched.observe_many(rows)
    for index in range(330):
        values, probabilities = sequential.forecast(1 + index % 3)
        if index < 256:  # later, an eviction may come between a forecast and its row
            assert np.array_equal(values[0], expected.values[index])
            assert np.array_equal(probabilities[0], expected.probabilities[index])
        sequential.observe({name: column[index] for name, column in rows.items()})
    assert np.array_equal(sequential.forecast(5), batched.forecast(5))


def test_copy_continues_as_the_original():
    forecaster = create_without_trees(spaces.Discrete(8), capacity=256)
    forecaster.observe_many(np.tile(PATTERN, 3))
    copies = [copy.deepcopy(forecaster), pickle.loads(pickle.dumps(forecaster))]
    expected = forecaster.observe_many(np.tile(PATTERN, 9))
    for forecaster_copy in copies:
        assert np.array_equal(forecaster_copy.observe_many(np.tile(PATTERN, 9)), expected)
    assert np.array_equal(expected.values[-60:, 0], np.tile(PATTERN, 2))


def test_symbol_probabilities_sum_to_one():
    forecaster = create_without_trees(spaces.Discrete(8), capacity=256)
    forecaster.observe_many(np.random.default_rng(0).integers(8, size=100))
    probabilities = [2 ** -copy.deepcopy(forecaster).observe_many([symbol]).bits[0, 0] for symbol in range(8)]
    assert sum(probabilities) == pytest.approx(1)
    assert np.ravel(forecaster.forecast()) == pytest.approx([np.argmax(probabilities), max(probabilities)])


@pytest.mark.parametrize("is_continuous", [False, True])
def test_probabilities_are_calibrated(is_continuous):
    rng = np.random.default_rng(2)
    phase = np.arange(4_000) % 8
    if is_continuous:
        space = SCALAR_SPACE
        rows = (phase + rng.uniform(-0.4, 0.4, 4_000))[:, None]
        tolerance = np.ptp(rows) / 32
    else:
        space = spaces.MultiDiscrete([8])
        rows = np.where(rng.random(4_000) < phase / 8, rng.integers(8, size=4_000), phase)[:, None]
        tolerance = 0
    predictions = create_without_trees(space).observe_many(rows)
    is_correct = (abs(predictions.values - rows) <= tolerance)[1_000:, 0]
    probabilities = predictions.probabilities[1_000:, 0]
    assert 0.3 < is_correct.mean() < 0.9
    for tercile in np.split(np.argsort(probabilities), 3):
        assert is_correct[tercile].mean() == pytest.approx(probabilities[tercile].mean(), abs=0.08)


@pytest.mark.parametrize("amplitude", [1e-6, 1, 1e6])
def test_sine_wave_is_continued_at_any_amplitude(amplitude):
    wave = amplitude * np.sin(0.13 * np.arange(1_050))[:, None]
    forecaster = create_without_trees(SCALAR_SPACE)
    forecaster.observe_many(wave[:1_000])
    assert forecaster.forecast(50).values == pytest.approx(wave[1_000:], abs=0.03 * amplitude)


def test_differences_extrapolate_to_unseen_values():
    forecaster = create_without_trees(spaces.Box(0, 10_000, (), np.int64))
    forecaster.observe_many(7 * np.arange(100))
    assert forecaster.forecast(3).values[:, 0].tolist() == [700, 707, 714]


def test_trees_alone_continue_a_sine_wave():
    wave = np.sin(0.13 * np.arange(1_050))[:, None]
    forecaster = Forecaster(SCALAR_SPACE, scan=False)
    forecaster.observe_many(wave[:1_000])
    assert forecaster.forecast(50).values == pytest.approx(wave[1_000:], abs=0.03)


def test_default_forecaster_predicts_unseen_rows():
    def simulate_bouncing_point(x, y):
        return np.abs((np.array([x, y]) + np.arange(300)[:, None]) % 38 - 19)

    forecaster = Forecaster(spaces.MultiDiscrete([20, 20]))
    forecaster.observe_many(simulate_bouncing_point(0, 5))
    forecaster.observe_many(simulate_bouncing_point(9, 1), start=True)
    trajectory = simulate_bouncing_point(3, 15)
    forecaster.observe_many(trajectory[:3], start=True)
    assert np.array_equal(forecaster.forecast(60).values, trajectory[3:63])


def test_noise_channels_have_low_importance():
    rows = np.random.default_rng(0).integers(4, size=(800, 6))
    rows[2:, 0] = (rows[:-2, 3] + 1) % 4
    forecaster = create_without_trees(spaces.MultiDiscrete([4] * 6), names=list("abcdef"))
    assert (forecaster.observe_many(rows).values[400:, 0] == rows[400:, 0]).mean() > 0.98
    importances = forecaster.significance()
    assert importances.pop("d") > 5 * max(importances.values())


@pytest.mark.parametrize("substitution", [False, True])
def test_substitution_transfers_a_pattern_between_channels(substitution):
    rows = np.random.default_rng(0).integers(8, size=(120, 2))
    rows[:90, 0] = np.tile(PATTERN, 3)
    rows[90:, 1] = PATTERN
    forecaster = create_without_trees(spaces.MultiDiscrete([8, 8]), substitution=substitution)
    accuracy = (forecaster.observe_many(rows).values[100:, 1] == PATTERN[10:]).mean()
    assert (accuracy > 0.8) == substitution


def test_time_scales_reach_beyond_the_history():
    rows = np.concatenate([[cue, *[0] * 12, cue + 2] for cue in np.random.default_rng(0).integers(1, 3, 150)])

    def measure_recall_accuracy(**options):
        values = create_without_trees(spaces.Discrete(5), **options).observe_many(rows).values
        return (values[:, 0] == rows)[13::14][75:].mean()

    assert measure_recall_accuracy() > 0.9
    assert measure_recall_accuracy(scales=()) < 0.7


def test_nothing_is_learned_across_episode_boundaries():
    forecaster = create_without_trees(spaces.Discrete(4))
    for episode in [[0, 1, 2, 3]] * 5 + [[0, 1]] * 40:
        forecaster.observe_many(episode, start=True)
    assert forecaster.forecast(2).values[:, 0].tolist() == [2, 3]


def test_invalid_rows_raise_and_change_nothing():
    forecaster = create_without_trees(MIXED_SPACE)
    forecaster.observe_many(create_mixed_rows(50))
    expected = forecaster.forecast(3)
    invalid_rows = create_mixed_rows(20)
    invalid_rows["level"][15, 1] = np.nan
    with pytest.raises(ValueError, match=r"'level'\]\[1\] is nan"):
        forecaster.observe_many(invalid_rows)
    with pytest.raises(ValueError, match="key"):
        forecaster.observe({"key": 2, "level": [0, 0]})
    with pytest.raises(ValueError, match="batch"):
        forecaster.observe_many({"key": 0, "level": [0, 0]})
    with pytest.raises(ValueError, match="steps"):
        forecaster.forecast(0)
    assert forecaster.observe_many(create_mixed_rows(0)).values.shape == (0, 3)
    assert np.array_equal(forecaster.forecast(3), expected)


@pytest.mark.parametrize(
    "options",
    [
        {"history": -1},
        {"scales": (3,)},
        {"short_cut": "x"},
        {"scan": 1},
        {"names": ["a", "b"]},
        {"config": ForecasterConfig(shortlist_size=0)},
    ],
)
def test_invalid_option_is_named_in_the_error(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        Forecaster(SCALAR_SPACE, **options)


def test_too_many_channels_are_rejected():
    with pytest.raises(ValueError, match="limit is 128"):
        Forecaster(spaces.MultiBinary(129))


@pytest.mark.parametrize("shortlist_size", [4, 200])
def test_config_sets_the_shortlist_size(shortlist_size):
    forecaster = create_without_trees(
        spaces.Discrete(8), config=ForecasterConfig(shortlist_size=shortlist_size)
    )
    forecaster.observe_many(np.tile(PATTERN, 10))
    initial_comparison_count = forecaster.compared
    assert forecaster.forecast().values[0, 0] == PATTERN[0]
    assert forecaster.compared - initial_comparison_count == 2 * shortlist_size


@pytest.mark.parametrize("seed", range(3))
def test_laws_are_found_in_noisy_data_and_not_in_noise(seed):
    rng = np.random.default_rng(seed)
    x, y, a, b = rng.uniform(1, 5, (4, 200))
    rows = np.column_stack([x, y, -x * y / 3, a, a**1.5, b, 0 * b]) * rng.normal(1, 0.02, (200, 7))
    forecaster = create_without_trees(spaces.Box(-np.inf, np.inf, (7,)), names=list("xyzapbo"), scan=False)
    assert forecaster.laws() == []
    forecaster.observe_many(rows)
    laws = {law.formula: law for law in forecaster.laws()}
    assert set(laws) == {"x·y/z", "a^3/p^2"}
    assert laws["x·y/z"].constant == pytest.approx(-3, rel=0.02)
    assert laws["x·y/z"].derive(rows) == pytest.approx(-3, rel=0.15)


def test_timestamps_are_resolved_also_in_a_copy():
    forecaster = Forecaster(spaces.Box(-np.inf, np.inf, (1,), np.float64))
    forecaster.observe_many(1.7e9 + np.arange(300.0)[:, None])
    values = pickle.loads(pickle.dumps(forecaster)).forecast(3).values
    assert values.ravel() - 1.7e9 == pytest.approx([300, 301, 302], abs=0.1)


@pytest.mark.parametrize(
    ("indices", "outliers"),
    [([0], 9_999), ([400], -1e30), (slice(7, None, 53), 9_999), ([30, 200, 410, 640], [500, -7e3, 9e4, 80])],
    ids=["first", "huge", "sentinel", "wild"],
)
def test_outliers_do_not_reduce_accuracy(indices, outliers):
    wave = np.sin(0.13 * np.arange(900)) + np.random.default_rng(0).normal(0, 0.02, 900)
    rows = wave.copy()
    rows[indices] = outliers
    is_scored = (rows == wave) & (np.arange(900) >= 500)
    clean, faulty = (Forecaster(SCALAR_SPACE).observe_many(stream[:, None]) for stream in (wave, rows))
    clean_error, faulty_error = (
        abs(result.values[:, 0] - wave)[is_scored].mean() for result in (clean, faulty)
    )
    assert faulty_error < 1.2 * clean_error
    assert faulty.probabilities[is_scored].mean() == pytest.approx(
        clean.probabilities[is_scored].mean(), abs=0.05
    )


@pytest.mark.parametrize(
    "stream", [1.7e9 + np.arange(600.0), np.resize([0.0, 1, 2, 1, 3], 600)], ids=["timestamps", "levels"]
)
def test_the_row_after_a_wild_value_is_forecast(stream):
    rows = stream.copy()
    rows[11::37] = np.random.default_rng(0).uniform(-1e4, 1e4, 16)
    values = Forecaster(SCALAR_SPACE).observe_many(rows[:, None]).values[:, 0]
    assert abs(values - stream)[300:].max() < 0.1


def test_a_lasting_jump_is_followed():
    stream = np.arange(400.0)
    stream[300:] += 1e6
    values = Forecaster(SCALAR_SPACE).observe_many(stream[:, None]).values[:, 0]
    assert abs(values - stream)[315:].max() < 0.1


def test_laws_ignore_a_sentinel():
    x, y = np.random.default_rng(0).uniform(1, 5, (2, 100))
    rows = np.column_stack([x, y, x * y])
    rows[::20, 1] = 9_999
    forecaster = create_without_trees(spaces.Box(-np.inf, np.inf, (3,)), names=list("xyz"), scan=False)
    forecaster.observe_many(rows)
    assert [law.formula for law in forecaster.laws()] == ["x·y/z"]


def test_a_text_is_one_symbol():
    forecaster = create_without_trees(spaces.Dict(status=spaces.Text(9)))
    forecaster.observe_many({"status": ["idle", "busy", "done"] * 20})
    forecaster.observe({"status": "idle"})
    texts = forecaster.channels.get_vocabularies()[0].texts
    assert [texts[int(value) - 1] for value in forecaster.forecast(3).values[:, 0]] == [
        "busy",
        "done",
        "idle",
    ]


def test_threads_forecast_as_in_turn():
    forecaster = create_without_trees(MIXED_SPACE)
    forecaster.observe_many(create_mixed_rows(100))
    expected = forecaster.forecast(40)
    switch_interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(2) as pool:
            predictions = list(pool.map(forecaster.forecast, [40] * 6))
    finally:
        sys.setswitchinterval(switch_interval)
    assert all(np.array_equal(prediction, expected) for prediction in predictions)
