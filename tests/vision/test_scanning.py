import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env

from predictive_agent.envs import Fovea
from predictive_agent.vision import (
    Attention,
    FixedSegments,
    Gaze,
    Route,
    Scanning,
    Scene,
    SlidingWindow,
    VisionConfig,
)

SHAPES_ID = "PredictiveAgent/FoveaShapes-v0"


class TwoDiscs(gym.Env):
    """A bright disc at x = -15, and at x = 15 a dimmer one that grows from the 20th timestep."""

    observation_space = spaces.Box(0, 255, (81, 81), np.uint8)

    def __init__(self, growth_rate=0.0, is_inverted=False, action_space=None):
        self.growth_rate = growth_rate
        self.is_inverted = is_inverted
        self.action_space = action_space or spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        self.timestep = 0
        return self.step(None)[0], {}

    def step(self, action):
        self.timestep += 1
        self.last_action = action
        y, x = np.ogrid[-40:41, -40:41]
        image = np.zeros((81, 81), np.uint8)
        image[np.hypot(x + 15, y) <= 8] = 255
        image[np.hypot(x - 15, y) <= 6 + self.growth_rate * max(self.timestep - 20, 0)] = 160
        return 255 - image if self.is_inverted else image, 0.0, False, False, {}


def record_gaze(env, step_count, seed=0):
    return np.array([env.reset(seed=seed)[1]["gaze"], *(env.step(0)[4]["gaze"] for _ in range(step_count))])


def count_visited_shapes(scanner, step_count, seed):
    scene = Scene()
    x, y = (record_gaze(Scanning(Fovea(scene), scanner), step_count, seed) + 67).astype(int).T
    return sum(mask[y, x].any() for mask in scene.shapes)


@pytest.mark.parametrize("seed", range(3))
def test_attention_visits_every_shape_only_with_inhibition_of_return(seed):
    assert count_visited_shapes(Attention(135, 135), 150, seed) == 5
    assert count_visited_shapes(Attention(135, 135, half_life=None), 150, seed) == 1


def test_attention_returns_as_inhibition_decays():
    attention = Attention(81, 81, half_life=10)
    record_gaze(Scanning(Fovea(TwoDiscs()), attention), 60)
    sides = [np.sign(x) for x, y in attention.decisions if abs(abs(x) - 15) < 8 and abs(y) < 8]
    assert sides[:3] == [-1, 1, -1]


@pytest.mark.parametrize("is_inverted", [False, True])
@pytest.mark.parametrize(
    ("growth_rate", "config", "expected_x"),
    [(0.0, VisionConfig(), -15), (0.4, VisionConfig(), 15), (0.4, VisionConfig(growth_gain=0), -15)],
)
def test_attention_fixates_highest_contrast_unless_another_object_grows(
    growth_rate, config, expected_x, is_inverted
):
    attention = Attention(81, 81, half_life=None, ground=float(is_inverted), config=config)
    positions = record_gaze(Scanning(Fovea(TwoDiscs(growth_rate, is_inverted)), attention), 35)
    assert np.hypot(*(positions[18] - (-15, 0))) < 8
    assert np.hypot(*(positions[-1] - (expected_x, 0))) < 12


def test_segments_tile_the_image_and_windows_overlap():
    assert FixedSegments(81, 54).places == [(-27, -12), (0, -12), (27, -12), (27, 15), (0, 15), (-27, 15)]
    assert SlidingWindow(45, 27).places == [(-9, 0), (0, 0), (9, 0)]


@pytest.mark.parametrize("seed", range(4))
def test_route_is_followed_and_tracked_position_equals_true_position(seed):
    size = int(np.random.default_rng(seed).integers(30, 90))
    route = (FixedSegments, SlidingWindow)[seed % 2](size, size)
    fovea = Fovea(Scene(1, size))
    positions = record_gaze(Scanning(fovea, route), 100)
    assert set(route.places) <= set(map(tuple, positions))
    assert tuple(positions[-1]) == (fovea._states["gaze_x"][0], fovea._states["gaze_y"][0])


@pytest.mark.parametrize("action_space", [spaces.Discrete(3, start=-1), spaces.Box(-1, 1, (2,))])
def test_actions_of_image_environment_are_forwarded(action_space):
    inner_env = TwoDiscs(action_space=action_space)
    env = Scanning(Fovea(inner_env), Attention(81, 81))
    env.reset()
    action = env.action_space.sample()
    env.step(action)
    assert env.action_space == action_space
    assert np.array_equal(inner_env.last_action, action)


def test_fovea_task_charges_each_glimpse_and_receives_answers():
    env = Scanning(gym.make(SHAPES_ID), Route([(9, 0)]))
    assert env.metadata["action_names"] == ["look on", "triangle", "square"]
    env.reset(seed=0)
    state = env.unwrapped.states[0]
    for _ in range(3):
        _, reward, _, _, info = env.step(0)
        assert reward == -0.01
        assert tuple(info["gaze"]) == (state["gaze_x"], state["gaze_y"])
    assert env.step(1 + int(state["label"]))[1:3] == (1, True)


def test_copy_continues_as_the_original():
    env = Scanning(Fovea(Scene()), Attention(135, 135))
    record_gaze(env, 10)
    env_copy = copy.deepcopy(env)
    assert all(np.array_equal(env.step(0)[0], env_copy.step(0)[0]) for _ in range(30))


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_scanning_passes_check_env_and_is_recreated_from_its_spec():
    env = Scanning(gym.make(SHAPES_ID, levels=16), Attention(81, 81))
    check_env(env, skip_render_check=True)
    assert np.array_equal(record_gaze(gym.make(env.spec), 10), record_gaze(env, 10))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Gaze(gym.make("CartPole-v1")), "env must be a fovea task"),
        (lambda: FixedSegments(81, 81, side=10), "side=10 .* multiples of 3"),
        (lambda: SlidingWindow(0, 81), "width"),
        (lambda: Route([]), "at least one position"),
        (lambda: Route([(0, np.nan)]), "pair of finite numbers"),
        (lambda: Attention(81, 81, half_life=0), "half_life"),
        (lambda: Scene(count=50), "count"),
        (lambda: Scanning(gym.make(SHAPES_ID), Route([(0, 0)])).step(3), "outside the action space"),
    ],
)
def test_invalid_input_raises_value_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()
