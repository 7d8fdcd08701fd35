import itertools
import math

import numpy as np
import pytest

from predictive_agent.envs import reference_policy
from predictive_agent.envs.pursuit.curve import CURVES, rasterize_curve
from predictive_agent.envs.pursuit.planner import QMDPPlanner

ACTION_OFFSETS = [(dx, dy) for dy in (-1, 0, 1) for dx in (-1, 0, 1)]


def rasterize_eight_reference():
    times = (2 * math.pi * i / 9_973 for i in range(9_973))
    cells = ((round(7 + 6 * math.sin(t)), round(7 + 4 * math.sin(2 * t))) for t in times)
    return [cell for cell, _ in itertools.groupby(cells)][:-1]


def compute_optimal_return(path):
    """Return the mean return of the optimal policy that observes the phase, by value iteration."""
    cells = np.arange(15)
    values = np.zeros((len(path), 15, 15))
    for _ in range(200):
        values[np.arange(len(path)), path[:, 0], path[:, 1]] += 1
        next_values = np.roll(values, -1, axis=0)
        action_values = [
            next_values[:, np.clip(cells + dx, 0, 14)][:, :, np.clip(cells + dy, 0, 14)]
            for dx, dy in ACTION_OFFSETS
        ]
        values = np.max(action_values, axis=0)
    return values.mean()


def test_the_eight_has_56_steps():
    assert list(map(tuple, rasterize_curve("eight"))) == rasterize_eight_reference()
    assert len(rasterize_curve("eight")) == 56


@pytest.mark.parametrize("curve", CURVES)
def test_curves_are_closed_and_move_one_cell_per_step(curve):
    path = rasterize_curve(curve)
    assert (np.abs(path - np.roll(path, 1, axis=0)).max(axis=1) == 1).all()
    assert path.min() >= 0 and path.max() < 15


def test_the_kernel_matches_the_reference_implementation(make_env):
    env = make_env("Pursuit", max_episode_steps=-1)
    near_env = make_env("PursuitNear", max_episode_steps=-1)
    env.reset(seed=0)
    near_env.reset(seed=0)
    path = rasterize_eight_reference()
    state = env.unwrapped.states[0]
    phase = int(state.phase)
    x, y = int(state.x), int(state.y)
    on_target_count = 0
    for action in np.random.default_rng(0).integers(9, size=5_000):
        phase += 1
        x, y = min(max(x + ACTION_OFFSETS[action][0], 0), 14), min(max(y + ACTION_OFFSETS[action][1], 0), 14)
        target = path[phase % 56]
        observation, reward, terminated, *_ = env.step(action)
        assert observation.tolist() == [*target, target[0] - x, target[1] - y]
        assert (reward, terminated) == (target == (x, y), False)
        assert np.array_equal(near_env.step(action)[0], observation[2:].clip(-2, 2))
        on_target_count += reward
    assert on_target_count > 5


@pytest.mark.parametrize(("name", "max_regret"), [("Pursuit", 0.6), ("PursuitNear", 1.6)])
def test_the_reference_is_near_the_optimum(make_env, evaluate_mean_return, name, max_regret):
    optimal_return = compute_optimal_return(rasterize_curve("eight"))
    assert optimal_return == pytest.approx(195, abs=0.6)
    assert evaluate_mean_return(make_env(name), 100) > optimal_return - max_regret


def test_without_history_the_crossing_costs_two_steps_per_lap(make_env, evaluate_mean_return):
    """Both passes run through (7, 7) and (7, 8), and then diverge.

    A memoryless policy that is on the target at (7, 7) takes one action for both. If that misses (7, 8), it
    has lost two steps. If it does not, its next action is again the same for both, which is tested here. To
    distinguish the passes, it would have to be off the target in one of them on both cells.
    """
    path = rasterize_curve("eight")
    env = make_env("Pursuit")
    phases = np.flatnonzero((path == (7, 8)).all(axis=1))
    assert path[phases - 1].tolist() == [[7, 7], [7, 7]]
    values = QMDPPlanner(env.unwrapped.task, {"phase": 56, "x": 15, "y": 15}, horizon=19).q_values
    misses = 20 - values.reshape(9, 56, 15, 15)[:, phases, 7, 8]
    assert misses.sum(axis=1).min() == 2
    assert compute_optimal_return(path) * (1 - 2 / 56) == pytest.approx(188, abs=0.6)
    memoryless_return = evaluate_mean_return(
        env, 30, lambda env: lambda observation: reference_policy(env)(observation)
    )
    assert memoryless_return == pytest.approx(188, abs=1)


@pytest.mark.parametrize("kwargs", [{"curve": "spiral"}, {"sight": 0}, {"sight": 15}], ids=str)
def test_invalid_arguments_are_named(make_env, kwargs):
    with pytest.raises(ValueError, match=f"{next(iter(kwargs))} must be"):
        make_env("Pursuit", **kwargs)
