import math

import numpy as np
import pytest

from predictive_agent.envs import reference_policy

DIRECTIONS = [-1, 1, -1j, 1j]
EMPTY, FOOD, SQUARE, TABLE, WALL = range(5)
GRIP, RELEASE = 4, 5
GRID_POSITIONS = {complex(x, y) for x in range(1, 13) for y in range(1, 13)}


def get_position(cell):
    return complex(cell % 13, cell // 13)


def get_objects(state):
    return {
        get_position(cell): cell_type
        for cell, cell_type in enumerate(state.grid)
        if cell_type in (FOOD, SQUARE, TABLE)
    }


def step_reference(objects, position, held_type, action):
    """Update `objects`, and return the bug's position, the held type and the action's outcome."""
    current_type = objects.get(position)
    if action < GRIP:
        goal = position + DIRECTIONS[action]
        if goal in GRID_POSITIONS and (held_type, objects.get(goal)) != (FOOD, SQUARE):
            return goal, held_type, "moved"
        return position, held_type, "blocked"
    if action == GRIP and not held_type and current_type in (FOOD, SQUARE):
        return position, objects.pop(position), f"gripped {current_type}"
    if action == RELEASE and (held_type, current_type) == (FOOD, TABLE):
        return position, EMPTY, "delivered"
    if action == RELEASE and held_type and not current_type:
        objects[position] = held_type
        return position, EMPTY, f"released {held_type}"
    return position, held_type, "failed"


def test_the_kernel_matches_the_reference_implementation(make_env):
    env = make_env("BugWorld", drifting=0, squares=20)
    rng = np.random.default_rng(0)
    state = env.unwrapped.states[0]
    outcomes = set()
    for seed in range(40):
        observation, _ = env.reset(seed=seed)
        policy = reference_policy(env)
        objects = get_objects(state)
        position = get_position(state.cell)
        held_type = EMPTY
        reserve = 60
        done = False
        assert sorted(objects.values()) == [FOOD] * 3 + [SQUARE] * 20 + [TABLE]
        while not done:
            action = policy(observation) if rng.random() < 0.6 else rng.integers(6)
            observation, reward, terminated, truncated, info = env.step(action)
            position, held_type, outcome = step_reference(objects, position, held_type, action)
            reserve -= 1
            if outcome == "delivered":
                (new_food,) = get_objects(state).keys() - objects.keys()
                objects[new_food] = FOOD
                reserve = 60
            assert get_objects(state) == objects
            neighbor_types = [
                objects.get(position + offset, EMPTY) if position + offset in GRID_POSITIONS else WALL
                for offset in (0, *DIRECTIONS)
            ]
            assert observation[1:].tolist() == [*neighbor_types, held_type, math.ceil(reserve * 8 / 60)]
            assert (reward, terminated) == ((outcome == "delivered") - (reserve == 0), reserve == 0)
            goals = [
                object_position - position
                for object_position, cell_type in objects.items()
                if cell_type == (TABLE if held_type == FOOD else FOOD)
            ]
            distance = min(abs(goal.real) + abs(goal.imag) for goal in goals)
            nearest = [goal for goal in goals if abs(goal.real) + abs(goal.imag) == distance]
            rotated_goals = [goal / DIRECTIONS[observation[0]] for goal in nearest]
            assert any(goal.real >= abs(goal.imag) for goal in rotated_goals)
            expected_costs = (1 - reserve / 60, distance / 22, float(outcome in ("blocked", "failed")))
            assert (info["wish_stomach"], info["wish_eye"], info["wish_hand"]) == pytest.approx(
                expected_costs
            )
            done = terminated or truncated
            outcomes.add(outcome)
    assert len(outcomes) == 8


def test_three_squares_drift_one_cell_at_a_time(make_env):
    env = make_env("BugWorld", reserve=2_000)
    env.reset(seed=0)
    state = env.unwrapped.states[0]
    move_counts = np.zeros(12)
    for _ in range(1_000):
        previous_positions = [get_position(cell) for cell in state.object_cells[:12]]
        env.step(RELEASE)
        distances = np.abs(
            np.subtract([get_position(cell) for cell in state.object_cells[:12]], previous_positions)
        )
        assert distances.sum() in (0, 1)
        assert get_objects(state).keys() == {get_position(cell) for cell in state.object_cells[:12]}
        move_counts += distances
    assert (
        np.count_nonzero(move_counts) == 3
        and move_counts.max() < 130
        and move_counts[move_counts > 0].min() > 50
    )


def test_ignoring_the_squares_misses_the_threshold(make_env, reaches_threshold):
    def follow_bearing(observation):
        is_carrying_food = observation[-2] == FOOD
        if observation[1] == (TABLE if is_carrying_food else FOOD):
            return RELEASE if is_carrying_food else GRIP
        return observation[0]

    assert not reaches_threshold(make_env("BugWorld"), lambda env: follow_bearing, 100)
    assert reaches_threshold(make_env("BugWorld", squares=0), lambda env: follow_bearing, 100)


def test_the_retina_reports_the_area_of_each_neighbor(make_env):
    env = make_env("BugWorld", vision="fovea")
    bearing_env = make_env("BugWorld")
    areas = {EMPTY: 0, WALL: 0, FOOD: 1.3 * 4.5**2, SQUARE: 2 * 5.6**2, TABLE: math.pi * 4.2**2}
    cells = [
        env.metadata["channel_names"].index(f"ring 3 {side}") for side in ("left", "right", "up", "down")
    ]
    observed_types = set()
    for seed in range(100):
        observation, _ = env.reset(seed=seed)
        neighbor_types = bearing_env.reset(seed=seed)[0][2:6]
        assert observation[cells].tolist() == [
            round(15 * areas[cell_type] / 81) for cell_type in neighbor_types
        ]
        observed_types.update(neighbor_types)
    assert len(observed_types) == 5
