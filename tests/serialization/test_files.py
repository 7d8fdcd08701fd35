"""File names and modes, unusual spaces, overrides on loading, and memory."""

import enum
import io
import stat
import tracemalloc

import numpy as np
import pytest
from gymnasium import spaces

from predictive_agent import Config, PredictiveAgent
from predictive_agent.config import RetentionConfig


class Sensor(enum.IntEnum):
    LEFT = 1


def test_zip_suffix_is_implied_unless_the_exact_file_exists(make_corridor, tmp_path):
    agent = PredictiveAgent(make_corridor(), seed=0).learn(5)
    agent.save(tmp_path / "model")
    assert PredictiveAgent.load(tmp_path / "model").steps == 5
    (tmp_path / "model.zip").rename(tmp_path / "model")
    agent.learn(5).save(tmp_path / "model")
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    assert PredictiveAgent.load(tmp_path / "model").steps == 10


def test_saving_again_keeps_the_mode(make_corridor, tmp_path):
    agent = PredictiveAgent(make_corridor())
    agent.save(path := tmp_path / "agent.zip")
    path.chmod(0o600)
    agent.save(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    "key",
    [3, 2.5, None, True, ("a", (1, 2)), b"raw", np.int64(4), np.str_("s"), Sensor.LEFT, "\ud800"],
    ids=ascii,
)
def test_unusual_dict_key_is_loaded(key):
    space = spaces.Dict([(key, spaces.Discrete(2)), ("other", spaces.Discrete(3))])
    PredictiveAgent.from_spaces(space, space).save(file := io.BytesIO())
    loaded = PredictiveAgent.load(file)
    assert loaded.observation_space == space
    assert space.contains(loaded.begin({key: 1, "other": 2}))


def test_key_that_could_not_be_loaded_is_refused_on_saving(tmp_path):
    agent = PredictiveAgent.from_spaces(spaces.Dict([(frozenset(), spaces.Discrete(2))]), spaces.Discrete(2))
    with pytest.raises(TypeError, match="frozenset.* cannot be saved"):
        agent.save(tmp_path / "agent.zip")
    assert not list(tmp_path.iterdir())


def test_settings_override_the_saved_ones(make_corridor):
    PredictiveAgent(make_corridor(), seed=0, trees=4).learn(300).save(file := io.BytesIO())
    loaded = PredictiveAgent.load(file, discount=0.5)
    assert (loaded.settings.discount, loaded.settings.trees) == (0.5, 4)
    assert dict(loaded.explain(loaded.predict(3)[1]).qualities)["1"] == pytest.approx(0.5, abs=0.01)
    with pytest.raises(TypeError, match="Use discount="):
        PredictiveAgent.load(file, gamma=0.5)
    with pytest.raises(ValueError, match="capacity=256 is less than"):
        PredictiveAgent.load(file, capacity=256)


def test_default_capacity_of_wide_rows_keeps_within_the_memory_bound():
    space = spaces.Box(0, 1, (1_024,))
    buffer = PredictiveAgent.from_spaces(space, spaces.Discrete(2)).learner.buffer
    assert 2**29 < buffer.capacity * 8 * 1_026 < 2**30
    assert (
        PredictiveAgent.from_spaces(space, spaces.Discrete(2), capacity=500_000).learner.buffer.capacity
        == 500_000
    )


def test_saving_and_evicting_need_no_second_copy(tmp_path):
    config = Config(retention=RetentionConfig(max_default_bytes=2**27))
    agent = PredictiveAgent.from_spaces(spaces.Box(0, 1, (1_024,)), spaces.Discrete(2), config=config)
    buffer = agent.learner.buffer
    for _ in range(buffer.capacity):
        buffer.append(np.zeros(1_024))
    tracemalloc.start()
    try:
        agent.save(tmp_path / "agent.zip")
        buffer.append(np.zeros(1_024))
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert buffer.evicted_row_count > 0
    assert peak_bytes < buffer.storage.values.nbytes / 3
