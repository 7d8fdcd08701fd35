"""A network learns, predicts, explains and is benchmarked like any agent."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from predictive_agent.baselines.agents.registry import find_agent_factory
from predictive_agent.baselines.benchmark.evaluation import evaluate_policy
from predictive_agent.baselines.benchmark.run_config import RunConfig
from predictive_agent.baselines.benchmark.training import train_agent
from predictive_agent.baselines.tasks import find_task
from predictive_agent.learner import Learner
from predictive_agent.network import Chooser, Network, NetworkConfig


def test_identical_nodes_specialize(make_independent_network, evaluate_on_duet):
    network = make_independent_network().learn(1_500)
    assert network.steps == 1_500
    assert type(network["one"].learner) is Learner
    assert evaluate_on_duet(network) == 20


def test_action_consists_of_node_decisions(make_independent_network):
    network = make_independent_network().learn(100)
    action = network.begin([2])
    decisions = network.decision.values()
    assert action.tolist() == [decision.action for decision in decisions]
    assert all(decision.action in (decision.objective, decision.trial) for decision in decisions)
    assert network.step([1], 0, truncated=True) is None
    with pytest.raises(RuntimeError, match="call begin"):
        network.step([1], 0)


def test_nodes_with_identical_transitions_share_buffer(make_shared_network, evaluate_on_duet):
    network = make_shared_network().learn(600)
    assert network["one"].actor is not network["two"].actor
    assert network["one"].learner is network["two"].learner
    assert len(network["two"].learner.buffer.get_rows().find_transitions()) == 600
    assert evaluate_on_duet(network) == 20
    assert network.freeze("two").learn(40)["one"].steps == 600


def test_encoder_policy_and_decoder_learn_dialogue(make_dialogue_network):
    network = make_dialogue_network().learn(2_500)
    assert evaluate_policy(network, lambda: gym.make(network.env.spec), range(10)).mean() == 1
    assert network["policy"].steps < network.steps / 3


def test_node_does_not_learn_from_outcome_outside_its_action_space(get_buffer_rows):
    nodes = {"low": Chooser(2), "high": Chooser(spaces.Discrete(2, start=2)), "selector": Chooser()}
    wiring = {
        "all": "body",
        "all.wish": "body.W",
        "selector.options": ["low.B", "high.B"],
        "low.outcome": "selector.B",
        "high.outcome": "selector.B",
        "body": "selector.B",
    }
    network = Network((spaces.Discrete(1), spaces.Discrete(4)), nodes, wiring, {"all": list(nodes)}, seed=0)
    actions = [network.begin(0)]
    for _ in range(200):
        actions.append(network.step(0, reward=actions[-1]))
    expected_rewards = [action for action in actions[:-1] if action < 2]

    def get_recorded_rewards():
        rows = get_buffer_rows(network, "low")
        return rows.metadata["reward"][rows.find_transitions()].tolist()

    assert get_recorded_rewards() == expected_rewards
    network.wire({"low": "high.B"})  # retrains the node from the signal log
    assert get_recorded_rewards() == expected_rewards
    assert network.predict(0)[0] == 3


def test_cost_output_passes_delayed_reward_to_myopic_node():
    """The first action becomes the next observation, and is paid as the reward one timestep after that."""
    nodes = {"critic": Chooser(1, discount=0.5), "actor": Chooser(2, discount=0, history=0)}
    wiring = {"critic": "body", "critic.wish": "body.W", "actor": "body", "actor.wish": "critic.W"}
    network = Network((spaces.Discrete(3), spaces.Discrete(2)), nodes, wiring | {"body": "actor.B"}, seed=0)
    for _ in range(150):
        first_action = network.begin(2)
        network.step(first_action, reward=0)
        network.step(2, reward=first_action, terminated=True)
    network.begin(2)
    decision = network.decision["actor"]
    assert network.predict(2)[0] == 1
    assert max(decision.q1, decision.q2) > 0.3


def test_predict_takes_batches_and_has_no_side_effects(make_independent_network, get_buffer_rows):
    network = make_independent_network().learn(300)
    control = make_independent_network().learn(300)
    actions, state = network.predict(np.arange(4)[:, None])
    assert actions.tolist() == [network.predict([cue])[0].tolist() for cue in range(4)]

    predict_state = state[0].node_states["one"].predict_state
    original_windows = predict_state.windows.copy()
    network.predict(np.ones((4, 1)), state, [True, False, False, True])
    assert np.array_equal(predict_state.windows, original_windows)

    network.learn(100)
    control.learn(100)
    assert np.array_equal(get_buffer_rows(network, "two").values, get_buffer_rows(control, "two").values)
    with pytest.raises(ValueError, match="batch of 1"):
        network.predict([0], state)


@pytest.mark.parametrize(
    ("observation", "reward", "message"), [([9], 0, "cue is 9"), ([1], np.nan, "reward")]
)
def test_invalid_step_keeps_episode_active(
    make_independent_network, get_buffer_rows, observation, reward, message
):
    network = make_independent_network()
    network.begin([0])
    with pytest.raises(ValueError, match=message):
        network.step(observation, reward)
    assert network.step([1], 0) is not None
    assert len(get_buffer_rows(network, "one").values) == 2


def test_invalid_config_is_rejected(make_independent_network):
    with pytest.raises(ValueError, match="config.statistics_window must be an integer from 1 .* not 0"):
        make_independent_network(config=NetworkConfig(statistics_window=0))


def test_each_policy_node_explains_its_action(make_shared_network):
    network = make_shared_network().learn(400)
    _, state = network.predict([[0], [3]])
    network.begin([3])
    for explanation in (network.explain(state, index=1), network.explain()):
        assert list(explanation) == ["one", "two"]
        assert len(explanation.qualities) == 32
        assert "\ntwo: " in str(explanation)
        assert "body.cue" in str(explanation)


def test_network_subclass_can_be_benchmarked(tmp_path, monkeypatch):
    (tmp_path / "my_network.py").write_text(
        "from predictive_agent.network import Chooser, Network\n"
        "class SingleNode(Network):\n"
        "    def __init__(self, env, seed):\n"
        "        wiring = {'n': 'body', 'n.wish': 'body.W', 'body': 'n.B'}\n"
        "        super().__init__(env, {'n': Chooser(env.action_space)}, wiring, seed=seed)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    task = find_task("Duet-v0", {"choices": 4})
    result, network = train_agent(RunConfig(task, "my_network:SingleNode", 0, 300, {}))
    network.save(tmp_path / "network.zip")
    assert result.final_return == 20
    assert find_agent_factory("my_network:SingleNode").load_agent(tmp_path / "network.zip", task).steps == 300
