import numpy as np


def test_each_cue_has_one_rewarded_pair_and_shares_no_choice(make_env, sample_transitions):
    transitions = sample_transitions(make_env("Duet"), 2_000)
    rows = {(observation[0], *action, reward) for observation, action, reward, _ in transitions}
    rewarded_rows = np.array([row for row in rows if row[-1]])
    assert [len(set(column)) for column in rewarded_rows.T] == [4, 4, 4, 1]
    assert len(rewarded_rows) == 4
