import zipfile

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces

from predictive_agent.baselines.agents.action_decoders import JointDecoder
from predictive_agent.baselines.agents.feature_env import FeatureVecEnv
from predictive_agent.baselines.agents.features import FeatureEncoder
from predictive_agent.baselines.agents.neural import NeuralAgent
from predictive_agent.baselines.benchmark.evaluation import evaluate_policy
from predictive_agent.baselines.tasks import BenchmarkSpec, find_task
from predictive_agent.envs.sb3 import NativeVecEnv

SMALL_SETTINGS = {"n_envs": 2, "n_steps": 16, "batch_size": 32, "n_epochs": 2, "history": 2}
CART_POLE = BenchmarkSpec("CartPole-v1")


class CueRecallEnv(gym.Env):
    """Observes 5 or 6, then 7. The second action is rewarded if it is -1 after the 5, or 0 after the 6."""

    observation_space = spaces.Discrete(3, start=5)
    action_space = spaces.Discrete(2, start=-1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue = int(self.np_random.integers(2))
        self.is_query_step = False
        return 5 + self.cue, {}

    def step(self, action):
        terminated = self.is_query_step
        self.is_query_step = True
        return 7, float(terminated and action == self.cue - 1), terminated, False, {}


class ValidActionEnv(gym.Env):
    """Random observations, and a reward of 1 for each valid action."""

    def __init__(self, observation_space, action_space):
        self.observation_space = observation_space
        self.action_space = action_space

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), float(action in self.action_space), True, False, {}


class TargetActionEnv(gym.Env):
    """The reward falls with the action's distance from 3."""

    observation_space = spaces.Discrete(1)
    action_space = spaces.Box(0, 4)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, -10 * abs(float(action[0]) - 3), True, False, {}


def create_task(make_env):
    class UnregisteredSpec(BenchmarkSpec):
        def make_env(self):
            return make_env()

    return UnregisteredSpec("Unregistered-v0")


def train_and_evaluate(agent_name, make_env, steps, **settings):
    agent = NeuralAgent(agent_name, create_task(make_env), 0, settings)
    agent.learn(steps)
    return evaluate_policy(agent, make_env, range(100)).mean()


def test_single_frame_cannot_recall_the_cue():
    assert train_and_evaluate("ppo", CueRecallEnv, 1_024) < 0.7


@pytest.mark.parametrize(
    ("agent_name", "steps", "settings"),
    [
        ("ppo-stack", 1_024, {}),
        ("ppo-lstm", 1_024, {"n_steps": 8, "n_epochs": 4, "learning_rate": 0.005}),
        ("a2c", 2_000, {"history": 2}),
        ("dqn", 600, {"history": 2, "width": 32}),
    ],
)
def test_frame_stacking_or_lstm_recalls_the_cue(agent_name, steps, settings):
    assert train_and_evaluate(agent_name, CueRecallEnv, steps, **settings) == 1


def test_sac_learns_a_continuous_action():
    assert train_and_evaluate("sac", TargetActionEnv, 500, width=32, batch_size=32, learning_rate=0.003) > -3


def test_callback_does_not_change_training():
    wrapped_agent = NeuralAgent("ppo", CART_POLE, 0, SMALL_SETTINGS)
    callback_steps = set()
    wrapped_agent.learn(128, callback=lambda agent, _: callback_steps.add(agent.steps))
    plain_model = NeuralAgent("ppo", CART_POLE, 0, SMALL_SETTINGS).model.learn(128)
    assert callback_steps == {32, 64, 96, 128}
    torch.testing.assert_close(
        wrapped_agent.model.policy.state_dict(), plain_model.policy.state_dict(), rtol=0, atol=0
    )


def test_schedules_count_steps_regardless_of_budget():
    dqn = NeuralAgent("dqn", CART_POLE, 0, {"exploration_steps": 100, "exploration_final_eps": 0.2})
    dqn.learn(1_000_000, callback=lambda agent, _: agent.steps < 24)
    assert dqn.model.exploration_rate == pytest.approx(1 - 0.8 * 0.24)
    ppo = NeuralAgent("ppo", CART_POLE, 0, SMALL_SETTINGS | {"anneal_steps": 128, "learning_rate": 0.1})
    ppo.learn(32)
    assert ppo.model.policy.optimizer.param_groups[0]["lr"] == pytest.approx(0.075)


def test_learning_rate_stays_above_zero_over_several_calls():
    agent = NeuralAgent("ppo", CART_POLE, 0, SMALL_SETTINGS | {"anneal_steps": 64, "learning_rate": 1.0})
    learning_rates = []
    for _ in range(8):
        agent.learn(32)
        learning_rates.append(agent.model.policy.optimizer.param_groups[0]["lr"])
    assert learning_rates == [0.5, 0.5, 0.25, 0.25, 0.375, 0.25, 0.125, 0.125]


def test_sampled_evaluation_varies_actions_and_preserves_training_rng():
    agent = NeuralAgent("ppo", create_task(CueRecallEnv), 0, {"sample": True})
    state = None
    actions = set()
    rng_state = torch.get_rng_state()
    for _ in range(20):
        (action,), state = agent.predict(np.array([7]), state)
        actions.add(action)
    assert actions == {-1, 0}
    assert torch.equal(torch.get_rng_state(), rng_state)


@pytest.mark.parametrize(
    ("observation_space", "action_space"),
    [
        (spaces.Tuple([spaces.Discrete(3), spaces.MultiBinary(2)]), spaces.Box(-2, 2, (2,))),
        (spaces.Dict(a=spaces.Dict(b=spaces.Box(-np.inf, np.inf))), spaces.MultiBinary((2, 2))),
        (spaces.MultiDiscrete([[2, 3], [4, 5]]), spaces.MultiDiscrete([[2, 3]], start=[[-5, 5]])),
        (spaces.Box(0, 255, (8, 8, 3), np.uint8), spaces.Discrete(3, start=4)),
        (spaces.Box(0, 255, (2,), np.uint8), spaces.Discrete(2)),
    ],
)
def test_all_supported_spaces_give_valid_actions(observation_space, action_space):
    returns = []
    task = create_task(lambda: ValidActionEnv(observation_space, action_space))
    agent = NeuralAgent("ppo", task, 0, SMALL_SETTINGS)
    agent.learn(32, callback=lambda _, episode_return: returns.append(episode_return))
    assert returns == [1] * 32
    assert evaluate_policy(agent, task.make_env, range(3)).tolist() == [1] * 3


def test_history_includes_actions_and_is_zero_after_reset():
    envs = FeatureVecEnv(
        create_task(CueRecallEnv),
        1,
        FeatureEncoder(CueRecallEnv.observation_space, spaces.Discrete(2), history=2),
        JointDecoder(CueRecallEnv.action_space),
    )
    envs.reset()
    envs.step(np.array([0]))
    (reset_features,), _, _, (info,) = envs.step(np.array([1]))
    assert info["terminal_observation"].tolist() == [*(0, 0, 1, 1, 0), *(0, 0, 1, 0, 1)]
    assert reset_features[:5].tolist() == [0] * 5


@pytest.mark.parametrize("name", ["TextParrot-v0", "Pursuit-v0", "FoveaShapes-v0", "Duet-v0"])
def test_native_vector_env_trains_identically(name):
    task = find_task(name, {"max_episode_steps": 7})
    native, plain = (
        NeuralAgent("ppo", variant, 1, SMALL_SETTINGS) for variant in (task, create_task(task.make_env))
    )
    assert isinstance(native.model.env.unwrapped, NativeVecEnv)
    for agent in (native, plain):
        agent.model.set_random_seed(1)
        agent.learn(64)
    torch.testing.assert_close(
        native.model.policy.state_dict(), plain.model.policy.state_dict(), rtol=0, atol=0
    )


@pytest.mark.parametrize(
    ("agent_name", "task", "settings"),
    [
        ("ppo", CART_POLE, SMALL_SETTINGS),
        ("ppo-lstm", CART_POLE, SMALL_SETTINGS),
        ("dqn", CART_POLE, {}),
        ("sac", create_task(TargetActionEnv), {}),
    ],
)
def test_saved_policy_acts_identically_and_holds_no_pickle(tmp_path, agent_name, task, settings):
    agent = NeuralAgent(agent_name, task, 3, settings)
    path = tmp_path / "policy.zip"
    agent.learn(108)
    agent.save(path)
    loaded = NeuralAgent.load(agent_name, path, task)
    assert (
        evaluate_policy(loaded, task.make_env, range(8)).tolist()
        == evaluate_policy(agent, task.make_env, range(8)).tolist()
    )
    with zipfile.ZipFile(path) as archive:
        assert {name.rpartition(".")[2] for name in archive.namelist()} == {"npy", "json"}
    with pytest.raises(ValueError, match="other observation or action spaces|does not support"):
        NeuralAgent.load(agent_name, path, create_task(CueRecallEnv))
