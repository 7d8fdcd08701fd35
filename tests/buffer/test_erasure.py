"""`forget` leaves nothing of a transition in the agent or in its file."""

import io
import zipfile
from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import SyncVectorEnv

from predictive_agent import PredictiveAgent

SECRET_READING, SECRET_REWARD, SECRET_TEXT = 4321.123, 77.123, "secret text"


def cite(episode, step):
    return SimpleNamespace(episode=episode, step=step)


def read_saved_bytes(agent):
    agent.save(file := io.BytesIO())
    with zipfile.ZipFile(file) as archive:
        return b"".join(archive.read(name) for name in archive.namelist())


def list_transitions(agent):
    rows = agent.learner.buffer.get_rows()
    batch = rows.get_batch(rows.find_transitions())
    return np.column_stack(
        [rows.values[batch.rows, 0], batch.actions, rows.values[batch.next_rows, 0]]
    ).tolist()


def test_forgotten_values_are_not_in_the_saved_file():
    space = spaces.Tuple([spaces.Box(-np.inf, np.inf, (1,), np.float64), spaces.Text(20)])
    agent = PredictiveAgent.from_spaces(space, spaces.Discrete(2), seed=0)
    for episode, reading in enumerate(np.random.default_rng(0).random(40)):
        observation = ([SECRET_READING], SECRET_TEXT) if episode == 7 else ([reading], "plain")
        agent.begin(observation)
        agent.step(observation, SECRET_REWARD if episode == 7 else reading, terminated=True)
    secrets = [
        np.float64(SECRET_READING).tobytes(),
        np.float64(SECRET_REWARD).tobytes(),
        SECRET_TEXT.encode(),
    ]
    assert all(secret in read_saved_bytes(agent) for secret in secrets)
    content = read_saved_bytes(agent.forget([cite(7, 0)]))
    assert not any(secret in content for secret in secrets)
    assert (len(agent.episode_returns), len(list_transitions(agent))) == (39, 39)


@pytest.mark.parametrize(("steps", "expected_row_count"), [([2], 6), ([1, 2], 5), ([0], 5), (range(5), 0)])
def test_neighbouring_transitions_stay(steps, expected_row_count, make_corridor, corridor_solution):
    agent = PredictiveAgent(make_corridor(), seed=0).remember([corridor_solution])
    agent.forget([cite(0, step) for step in steps]).save(file := io.BytesIO())
    loaded = PredictiveAgent.load(file, make_corridor())
    assert list_transitions(loaded) == [[step, 1, step + 1] for step in range(5) if step not in steps]
    assert loaded.learner.buffer.row_count == expected_row_count
    assert loaded.learn(30).steps == 35


def test_active_episode_continues_unless_it_held_the_transition(make_corridor, corridor_solution):
    agent = PredictiveAgent(make_corridor(), seed=0).remember([corridor_solution])
    action = agent.begin(3)
    agent.forget([cite(0, 0), cite(0, 4)]).step(4, 0)
    assert list_transitions(agent)[-1] == [3, action, 4]
    assert not agent.forget([cite(1, 0)]).under_way


def test_forgetting_in_a_vector_callback_records_no_false_transition(make_corridor):
    def forget_newest(agent, _):
        if agent.steps % 30 == 0:
            metadata = agent.learner.buffer.get_rows().metadata[-2]
            agent.forget([cite(metadata["episode"], metadata["episode_step"] - 1)])

    agent = PredictiveAgent(SyncVectorEnv([make_corridor] * 3), seed=0).learn(150, callback=forget_newest)
    transitions = list_transitions(agent)
    assert 100 < len(transitions) < agent.steps
    assert all(after == max(before + (1 if action == 1 else -1), 0) for before, action, after in transitions)
