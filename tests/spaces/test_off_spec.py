"""Composite actions, text, and environments that are slightly off their spec."""

import io
import itertools

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from predictive_agent import PredictiveAgent
from predictive_agent.envs import Fovea
from predictive_agent.spaces.actions import ActionDiscretizer


class Bandit(gym.Env):
    """One step from a random one of `observations`, with the reward `compute_reward(observation, action)`."""

    def __init__(self, action_space, compute_reward, observation_space=None, observations=(0,)):
        self.observation_space = observation_space or spaces.Discrete(1)
        self.action_space = action_space
        self.compute_reward = compute_reward
        self.observations = observations

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation = self.observations[self.np_random.integers(len(self.observations))]
        return self.observation, {}

    def step(self, action):
        assert self.action_space.contains(action), action
        return self.observation, self.compute_reward(self.observation, action), True, False, {}


def reload_agent(agent):
    agent.save(file := io.BytesIO())
    return PredictiveAgent.load(file)


@pytest.mark.parametrize(
    ("space", "best_action"),
    [
        (spaces.Box(-8, 8, (1,), np.int64), np.array([3])),
        (spaces.Box(0, 4, (2,), np.uint8), np.array([1, 3])),
        (spaces.Tuple([spaces.Discrete(3, start=1), spaces.Box(-1, 1, (1,))]), (3, np.array([0.5]))),
        (
            spaces.Dict(a=spaces.MultiBinary(2), b=spaces.Tuple([spaces.Discrete(4)])),
            {"a": np.array([1, 0]), "b": (2,)},
        ),
    ],
    ids=["integer", "two integers", "tuple", "nested dict"],
)
def test_best_action_is_found_and_survives_saving(space, best_action):
    flatten = ActionDiscretizer(space).encoder.encode
    env = Bandit(space, lambda _, action: -np.abs(flatten(action) - flatten(best_action)).sum())
    agent = reload_agent(PredictiveAgent(env, seed=0).learn(200))
    assert flatten(agent.predict(0)[0]).tolist() == flatten(best_action).tolist()
    assert gym.vector.utils.batch_space(space, 2).contains(agent.predict(np.zeros(2))[0])


def test_every_integer_action_has_an_index():
    discretizer = ActionDiscretizer(spaces.Box(np.array([-8, 0]), np.array([8, 2]), dtype=np.int32))
    assert discretizer.values.tolist() == [list(pair) for pair in itertools.product(range(-8, 9), range(3))]


def test_fovea_wrapper_with_a_tuple_action_space_trains():
    image = np.zeros((90, 90), np.uint8)
    env = Bandit(spaces.Box(-1, 1, (1,)), lambda *_: 0.0, spaces.Box(0, 255, image.shape, np.uint8), [image])
    assert PredictiveAgent(Fovea(env), seed=0).learn(30).steps == 30


def test_text_is_one_category_with_its_name_in_explanations():
    missions = [{"mission": text, "size": 0} for text in ("go left", "go right", "иди")]
    space = spaces.Dict(mission=spaces.Text(20), size=spaces.Discrete(2))
    env = Bandit(spaces.Discrete(3), lambda seen, action: float(missions[action] is seen), space, missions)
    agent = reload_agent(PredictiveAgent(env, seed=0).learn(200))
    assert [agent.predict(mission)[0] for mission in missions] == [0, 1, 2]
    assert agent.explain(agent.predict(missions[1])[1]).cells == {"obs['mission']": "'go right'"}
    assert agent.action_space.contains(agent.predict({"mission": "never seen", "size": 0})[0])


def test_minigrid_mission_trains_and_loads():
    pytest.importorskip("minigrid")
    env = gym.make("MiniGrid-Empty-5x5-v0")
    agent = reload_agent(PredictiveAgent(env, seed=0).learn(20))
    agent.set_env(env)
    assert agent.learn(2).steps == 22


@pytest.mark.parametrize(
    "convert", [lambda reward: np.array([reward]), np.float32, bool, lambda reward: [reward]]
)
def test_reward_may_be_any_single_number(convert, make_corridor, evaluate_mean_return):
    agent = PredictiveAgent(gym.wrappers.TransformReward(make_corridor(), convert), seed=0).learn(300)
    assert evaluate_mean_return(agent, make_corridor()) == 1


@pytest.mark.parametrize(
    ("space", "encode_position"),
    [
        (spaces.MultiBinary(6), lambda position: np.eye(6)[position]),
        (spaces.Discrete(5), int),
        (spaces.Box(0, 3, (1,), np.int64), lambda position: np.array([position])),
        (spaces.Discrete(6), lambda position: np.array([position])),
        (spaces.Box(0, 5, (1,)), float),
    ],
    ids=["floats as bits", "terminal outside", "box exceeded", "array as scalar", "scalar as array"],
)
def test_observation_may_be_slightly_off_its_space(space, encode_position, make_corridor):
    agent = reload_agent(PredictiveAgent(make_corridor(space, encode_position), seed=0).learn(300))
    assert all(agent.predict(encode_position(position))[0] == 1 for position in range(5))


@pytest.mark.parametrize(
    ("observation", "reward", "message"),
    [
        (1.5, 0, "obs is 1.5; it must be an integer"),
        (6, 0, "obs is 6"),
        (1, [1, 2], "reward"),
        (1, None, "reward"),
    ],
)
def test_unreadable_field_is_named(observation, reward, message, make_corridor):
    agent = PredictiveAgent(make_corridor())
    agent.begin(0)
    with pytest.raises(ValueError, match=message):
        agent.step(observation, reward)
