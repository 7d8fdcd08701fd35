"""No illegal action is ever taken or planned on."""

import io
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from predictive_agent import PredictiveAgent


class TrapChoice(gym.Env):
    """Action 0 leads to state 1 and action 1 to state 2, where the episode ends. An illegal action raises.

    Action 2 gives 5 in state 2 and wherever else it is legal, but state 1 only allows action 0, which gives 1.
    So from state 0, action 1 is best. State 3, another start, shows that action 2 pays.
    """

    observation_space = spaces.Discrete(4)
    action_space = spaces.Discrete(3)
    masks = np.array([[1, 1, 0], [1, 0, 0], [0, 1, 1], [0, 0, 1]], np.int8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = int(self.np_random.choice([0, 3]))
        return self.state, self.get_info()

    def get_info(self):
        return {"action_mask": self.masks[self.state]}

    def step(self, action):
        assert self.masks[self.state, action], f"action {action} is illegal in state {self.state}"
        if self.state == 0:
            self.state = 1 + int(action)
            return self.state, 0.0, False, False, self.get_info()
        return 0, [1.0, 0.0, 5.0][action], True, False, {"action_mask": np.zeros(3, np.int8)}


class TrapChoiceWithMethod(TrapChoice):
    def get_info(self):
        return {}

    def action_masks(self):
        return self.masks[self.state].astype(bool)


class ContinuousWalk(gym.Env):
    """Action 1 moves right and is rewarded, but it is illegal beyond 0.5."""

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position = self.np_random.uniform(-0.5, 0.5)
        self.timestep = 0
        return np.array([self.position], np.float32), {}

    def action_masks(self):
        return [True, self.position < 0.5]

    def step(self, action):
        assert self.action_masks()[action]
        self.position += 0.1 if action else -0.1
        self.timestep += 1
        return np.array([self.position], np.float32), float(action), False, self.timestep == 20, {}


def get_q_values(agent, observation):
    return dict(agent.explain(agent.predict(observation)[1]).qualities)


@pytest.mark.parametrize("env_class", [TrapChoice, TrapChoiceWithMethod])
@pytest.mark.parametrize("settings", [{}, {"lookahead": 0}], ids=["planner", "forest"])
def test_values_count_only_legal_actions(env_class, settings):
    agent = PredictiveAgent(env_class(), seed=0, **settings).learn(400)
    assert get_q_values(agent, 0) == pytest.approx({"0": 0.99, "1": 4.95}, abs=0.6)
    assert [agent.predict(state)[0] for state in range(4)] == [1, 0, 2, 2]


def test_diary_agent_obeys_masks():
    agent = PredictiveAgent.diary(TrapChoice(), seed=0, history=0).learn(100)
    assert [agent.predict(state)[0] for state in (1, 3)] == [0, 2]


def test_masks_of_continuous_states_are_obeyed_and_predicted():
    agent = PredictiveAgent(ContinuousWalk(), seed=0).learn(600)
    assert agent.predict(np.array([[0.1], [0.58]], np.float32))[0].tolist() == [1, 0]


@pytest.mark.parametrize("env_class", [TrapChoice, TrapChoiceWithMethod])
@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_vector_environment_masks_are_obeyed(env_class, mode):
    agent = PredictiveAgent(SyncVectorEnv([env_class] * 3, autoreset_mode=mode), seed=0).learn(200)
    assert agent.predict(np.arange(4))[0].tolist() == [1, 0, 2, 2]


@pytest.mark.parametrize("env_class", [TrapChoice, TrapChoiceWithMethod])
def test_sb3_vec_env_masks_are_obeyed(env_class):
    env = pytest.importorskip("stable_baselines3.common.env_util").make_vec_env(env_class, n_envs=3)
    assert PredictiveAgent(env, seed=0).learn(200).predict(np.arange(4))[0].tolist() == [1, 0, 2, 2]


def test_given_mask_overrules_the_learned_one_and_survives_saving():
    PredictiveAgent(TrapChoice(), seed=0).learn(200).save(file := io.BytesIO())
    agent = PredictiveAgent.load(file)
    assert agent.predict(np.array([2, 2]), action_masks=[[0, 1, 0], [0, 1, 1]])[0].tolist() == [1, 2]
    assert agent.predict(2, action_masks=[True, False, False], deterministic=False)[0] == 0
    assert agent.predict(1)[0] == 0


def test_untrained_agent_obeys_masks():
    agent = PredictiveAgent.from_spaces(spaces.Discrete(1), spaces.Discrete(9), seed=0)
    mask = np.arange(9) == 7
    assert agent.predict(0, action_masks=mask)[0] == agent.begin(0, action_masks=mask) == 7
    assert agent.step(0, 0, action_masks=mask) == 7


@pytest.mark.parametrize(
    "mask",
    [[0, 1, 0, 0, 1], (np.array([0, 1]), np.array([0, 0, 1])), [0, 0, 0, 0, 0, 1]],
    ids=["sb3-contrib", "gymnasium", "joint"],
)
def test_each_form_of_a_multi_discrete_mask_is_read(mask):
    agent = PredictiveAgent.from_spaces(spaces.Discrete(1), spaces.MultiDiscrete([2, 3]), seed=0)
    assert (
        agent.predict(0, action_masks=mask)[0].tolist()
        == agent.begin(0, action_masks=mask).tolist()
        == [1, 2]
    )


@pytest.mark.parametrize(
    ("mask", "message"), [([0, 0, 0], "allows no action"), ([1, 1], "has 2 entries"), ([0, 2, 1], "0 or 1")]
)
def test_invalid_mask_is_rejected_and_leaves_the_episode_active(mask, message):
    agent = PredictiveAgent(TrapChoice(), seed=0)
    agent.begin(0)
    for call in (partial(agent.predict, 0), partial(agent.begin, 0), partial(agent.step, 1, 0)):
        with pytest.raises(ValueError, match=message):
            call(action_masks=mask)
    assert (agent.learner.buffer.row_count, agent.under_way) == (1, True)


def test_masks_can_be_ignored():
    with pytest.raises(AssertionError, match="illegal"):
        PredictiveAgent(TrapChoice(), seed=0).learn(50, use_masking=False)


def test_recorded_masks_are_learned(create_one_step_episode):
    agent = PredictiveAgent.from_spaces(spaces.Discrete(2), spaces.Discrete(2), seed=0)
    masked = create_one_step_episode(1, 0, -1) | {"infos": {"action_mask": [[1, 0], [0, 0]]}}
    agent.remember(
        [
            masked,
            create_one_step_episode(0, 1, 1) | {"action_masks": [[1, 1]]},
            create_one_step_episode(0, 0, 0),
        ]
        * 20
    )
    assert agent.predict(np.arange(2))[0].tolist() == [1, 0]


def test_list_of_infos_gives_recorded_masks(create_one_step_episode):
    agent = PredictiveAgent.from_spaces(spaces.Discrete(2), spaces.Discrete(2), seed=0)
    agent.remember([create_one_step_episode(1, 1, -1) | {"infos": [{"action_mask": [0, 1]}, {}]}])
    assert agent.learner.buffer.get_rows().get_legal_actions(0, 2).tolist() == [False, True]


def test_masks_are_read_from_worker_processes_and_from_a_list_of_infos():
    worker_env = gym.vector.AsyncVectorEnv([TrapChoiceWithMethod] * 2, context="fork")
    for env in (worker_env, gym.wrappers.vector.DictInfoToList(SyncVectorEnv([TrapChoice] * 2))):
        assert PredictiveAgent(env, seed=0).learn(100).predict(np.arange(1, 4))[0].tolist() == [0, 2, 2]
        env.close()


class DictChoice(gym.Env):
    observation_space = spaces.Discrete(1)
    action_space = spaces.Dict(a=spaces.Discrete(3), b=spaces.Discrete(2))

    def reset(self, *, seed=None, options=None):
        return 0, {"action_mask": {"b": np.array([0, 1]), "a": np.array([1, 0, 0])}}

    def step(self, action):
        assert action == {"a": 0, "b": 1}
        return 0, 0.0, True, False, {}


@pytest.mark.parametrize("env", [DictChoice(), SyncVectorEnv([DictChoice] * 2)], ids=["single", "vector"])
def test_dictionary_mask_is_obeyed(env):
    assert PredictiveAgent(env, seed=0).learn(30).predict(0)[0] == {"a": 0, "b": 1}


def test_taxi_is_solved_without_masks_after_training_with_them(evaluate_mean_return):
    agent = PredictiveAgent("Taxi-v4", seed=0).learn(5_000)
    assert evaluate_mean_return(agent, gym.make("Taxi-v4"), 50) > 7
