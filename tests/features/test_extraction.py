import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from predictive_agent.buffer.replay_buffer import ReplayBuffer
from predictive_agent.config import Config
from predictive_agent.features.candidates import create_candidates
from predictive_agent.features.extraction import read_states


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 1_000))
def test_lagged_features_follow_interleaved_episodes(seed):
    rng = np.random.default_rng(seed)
    buffer = ReplayBuffer(1, 256)
    episodes = {}
    row_ids = {}
    histories = []
    for env_index in rng.integers(3, size=80).tolist():
        if env_index not in episodes or rng.random() < 0.2:
            episodes[env_index] = []
            row_ids[env_index] = -1
        observation = int(rng.integers(4))
        episodes[env_index] = [*episodes[env_index], observation]
        row_ids[env_index] = buffer.append(np.array([observation], float), row_ids[env_index], 0)
        histories.append(episodes[env_index])
    rows = buffer.get_rows()
    candidates = create_candidates(rows, np.array([True]), 3, Config())
    features = candidates[candidates["channel"] == 0]
    # The first observation, and lags 0 to 3, which are -1 before the episode.
    expected = [[history[0], *(history[::-1] + [-1] * 3)[:4]] for history in histories]
    assert read_states(rows, np.arange(80), features).tolist() == expected
