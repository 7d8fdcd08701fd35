"""What every agent in the table must accept."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from predictive_agent.baselines.agents.registry import NEURAL_AGENTS, find_agent_factory
from predictive_agent.baselines.benchmark.evaluation import evaluate_policy
from predictive_agent.baselines.tasks import BenchmarkSpec

ON_POLICY_SETTINGS = {"n_envs": 2, "n_steps": 8}
SMALL_SETTINGS = {
    **dict.fromkeys(NEURAL_AGENTS, ON_POLICY_SETTINGS | {"batch_size": 16, "n_epochs": 1}),
    "a2c": ON_POLICY_SETTINGS,
    **dict.fromkeys(["dqn", "sac"], {"width": 8, "learning_starts": 12, "batch_size": 4}),
}
FAST_SETTINGS = {"n_steps": 8, "batch_size": 64, "gamma": 0.0, "learning_rate": 0.01}
INTEGER_BOX = spaces.Box(-8, 8, (1,), np.int64)
NESTED_ACTIONS = spaces.Dict(
    gear=spaces.Discrete(2, start=1),
    rest=spaces.Tuple([spaces.Box(-1, 1, (1,), np.int8), spaces.MultiBinary(1)]),
)


class OffSpecEnv(gym.Env):
    """Counts to 3, which is outside the space. Each reward is 1, in an array."""

    def __init__(self, observation_space, create_observation, action_space):
        self.observation_space = observation_space
        self.create_observation = create_observation
        self.action_space = action_space

    def reset(self, *, seed=None, options=None):
        self.count = 0
        return self.create_observation(0), {}

    def step(self, action):
        assert action in self.action_space
        self.count += 1
        return self.create_observation(self.count), np.ones(1), self.count == 3, False, {}


class FactoredMaskEnv(gym.Env):
    """One step. The observation is the only allowed value of the second component, and the first is paid."""

    observation_space = spaces.Discrete(3)
    action_space = spaces.MultiDiscrete([2, 3])

    def __init__(self, is_joint):
        self.is_joint = is_joint

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.allowed_value = self.np_random.integers(3)
        mask = np.arange(3) == self.allowed_value
        return self.allowed_value, {"action_mask": np.tile(mask, 2) if self.is_joint else np.r_[1, 1, mask]}

    def step(self, action):
        assert action[1] == self.allowed_value
        return 0, float(action[0]), True, False, {}


class SignEnv(gym.Env):
    """One step, which pays for the sign that `create_observation` has encoded."""

    action_space = spaces.Discrete(2)

    def __init__(self, observation_space, create_observation):
        self.observation_space = observation_space
        self.create_observation = create_observation

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.is_positive = int(self.np_random.integers(2))
        return self.create_observation(self.is_positive), {}

    def step(self, action):
        return self.create_observation(0), float(action == self.is_positive), True, False, {}


@pytest.fixture
def train_and_reload(tmp_path, monkeypatch):
    """A function that trains an agent, and returns the mean return of its saved copy."""

    def train(agent_name, env_class, env_arguments, steps, settings):
        spec = gym.envs.registration.EnvSpec("Test-v0", lambda: env_class(*env_arguments))
        monkeypatch.setitem(gym.registry, spec.id, spec)
        task = BenchmarkSpec(spec.id)
        factory = find_agent_factory(agent_name)
        agent = factory.create_agent(task, 0, settings)
        agent.learn(steps)
        agent.save(path := tmp_path / "agent.zip")
        return evaluate_policy(factory.load_agent(path, task), task.make_env, range(7), batch_size=4).mean()

    return train


def create_dict_observation(count):
    return {
        "count": count,
        "flags": np.array([1.0]),
        "level": np.array([count * 200]),
        "mission": f"go {count}",
    }


DICT_OBSERVATIONS = spaces.Dict(
    count=spaces.Discrete(3),
    flags=spaces.MultiBinary(1),
    level=spaces.Box(0, 2, (1,), np.uint8),
    mission=spaces.Text(9),
)


@pytest.mark.parametrize("agent_name", [*NEURAL_AGENTS, "rmax", "random", "predictive"])
@pytest.mark.parametrize(
    "env_arguments",
    [
        (DICT_OBSERVATIONS, create_dict_observation, NESTED_ACTIONS),
        (spaces.Discrete(3), int, INTEGER_BOX),
        (spaces.Box(0, 1, (1,), np.int8), lambda count: np.array([-9 * count]), spaces.Tuple([INTEGER_BOX])),
    ],
    ids=["Dict", "Discrete", "Box"],
)
def test_off_spec_env_with_composite_actions_trains(train_and_reload, agent_name, env_arguments):
    assert (
        train_and_reload(agent_name, OffSpecEnv, env_arguments, 16, SMALL_SETTINGS.get(agent_name, {})) == 3
    )


@pytest.mark.parametrize("agent_name", ["ppo-mask", "rmax"])
@pytest.mark.parametrize("is_joint", [False, True])
def test_masks_are_obeyed_and_learned_under(train_and_reload, agent_name, is_joint):
    settings = FAST_SETTINGS if agent_name == "ppo-mask" else {}
    assert train_and_reload(agent_name, FactoredMaskEnv, [is_joint], 128, settings) == 1
    assert 0 < train_and_reload("random", FactoredMaskEnv, [is_joint], 1, {}) < 1


@pytest.mark.parametrize(
    "env_arguments",
    [
        (spaces.Box(-np.inf, np.inf, (1,), np.float64), lambda is_positive: np.array([1.7e9 + is_positive])),
        (spaces.Dict(mission=spaces.Text(9)), lambda is_positive: {"mission": ["red", "green"][is_positive]}),
    ],
    ids=["offset", "text"],
)
def test_large_offset_and_text_are_resolved(train_and_reload, env_arguments):
    assert train_and_reload("ppo", SignEnv, env_arguments, 128, FAST_SETTINGS) == 1
