import itertools

import numpy as np
import pytest

from predictive_agent.envs import reference_policy

DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}


def step_reference(size, hand, object_cell, is_holding, commands):
    """Return the next `hand`, `object_cell` and `is_holding`. `object_cell` is None after a delivery."""
    for command in commands:
        if command in DIRECTIONS:
            next_hand = tuple(a + b for a, b in zip(hand, DIRECTIONS[command], strict=True))
            hand = next_hand if all(0 <= value < size for value in next_hand) else hand
            object_cell = hand if is_holding else object_cell
        elif command == "grip" and hand == object_cell:
            is_holding = True
        elif command == "release" and is_holding:
            is_holding = False
            object_cell = None if hand == (0, 0) else hand
    return hand, object_cell, is_holding


def parse_observation(observation):
    hand_x, hand_y, x, y, is_holding = observation.tolist()
    return (hand_x, hand_y), (x, y), bool(is_holding)


@pytest.mark.parametrize("split_actions", [False, True])
def test_the_kernel_matches_the_reference_implementation(make_env, split_actions):
    env = make_env("PickAndBasketAbsolute", size=3, split_actions=split_actions, max_episode_steps=-1)
    state = parse_observation(env.reset(seed=0)[0])
    delivery_count = 0
    action_names = env.metadata["action_names"]
    for action_index in np.random.default_rng(0).integers(len(action_names), size=10_000).tolist():
        hand, object_cell, is_holding = step_reference(3, *state, action_names[action_index].split(", "))
        observation, reward, terminated, *_ = env.step(
            divmod(action_index, 3) if split_actions else action_index
        )
        state = parse_observation(observation)
        assert state == (hand, object_cell or state[1], is_holding)
        assert (reward, terminated) == (object_cell is None, False)
        delivery_count += reward
    assert delivery_count > 10


def test_the_three_views_show_the_same_state(make_env):
    views = [make_env(f"PickAndBasket{view}") for view in ("", "Absolute", "Bearing")]
    relative, absolute, bearing = (env.reset(seed=1)[0] for env in views)
    policy = reference_policy(views[0])
    for _ in range(200):
        assert relative.tolist() == [*(absolute[2:4] - absolute[:2]), *-absolute[:2], absolute[4]]
        assert np.array_equal(bearing, np.sign(relative))
        action = policy(relative)
        relative, absolute, bearing = (env.step(action)[0] for env in views)


def test_objects_respawn_on_every_cell_except_the_basket_and_held_out(make_env):
    env = make_env("PickAndBasketAbsolute", size=3, held_out=[(2, 1), (0, 2)], max_episode_steps=-1)
    observation, _ = env.reset(seed=0)
    policy = reference_policy(env)
    spawn_cells = set()
    for _ in range(1_000):
        observation, reward, *_ = env.step(policy(observation))
        if reward:
            spawn_cells.add(parse_observation(observation)[1])
    assert spawn_cells == set(itertools.product(range(3), repeat=2)) - {(0, 0), (2, 1), (0, 2)}


def test_every_size_has_the_same_spaces(make_env):
    assert (
        make_env("PickAndBasket", size=2).observation_space
        == make_env("PickAndBasket", size=64).observation_space
    )


def test_the_reference_policy_returns_about_9_6(make_env, evaluate_mean_return):
    assert evaluate_mean_return(make_env("PickAndBasket"), 200) == pytest.approx(9.6, abs=0.25)


@pytest.mark.parametrize("view", ["relative", "absolute", "bearing"])
def test_the_reference_gains_from_split_actions(make_env, evaluate_mean_return, view):
    flat_return, split_return = (
        evaluate_mean_return(make_env("PickAndBasket", view=view, split_actions=is_split), 20)
        for is_split in (False, True)
    )
    assert split_return > flat_return


@pytest.mark.parametrize(
    ("kwargs", "message"),
    [
        ({"size": 65}, "size must be an integer from 2 to 64"),
        ({"size": 9.5}, "size must be an integer"),
        ({"view": "side"}, "view must be one of"),
        ({"split_actions": "no"}, "split_actions must be True or False"),
        ({"held_out": [(0, 10)]}, "held_out must be an integer from 0 to 9"),
        ({"held_out": (1, 2)}, "each cell of held_out must be a list of 2"),
        ({"size": 2, "held_out": [(0, 1), (1, 0), (1, 1)]}, "leaves no cell"),
    ],
)
def test_invalid_arguments_are_named(make_env, kwargs, message):
    with pytest.raises(ValueError, match=message):
        make_env("PickAndBasket", **kwargs)
