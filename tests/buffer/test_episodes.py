import io

import numpy as np
import pytest
from gymnasium import spaces

from predictive_agent import PredictiveAgent


def test_recorded_episodes_are_learned_only_if_all_are_valid(
    make_corridor, corridor_solution, evaluate_mean_return
):
    agent = PredictiveAgent(make_corridor(), seed=0)
    for invalid_fields, message in [
        ({"actions": [7] * 5}, "actions, channel action is 7"),
        ({"rewards": [0]}, "terminations, there are 5 entries for 1 rewards"),
    ]:
        with pytest.raises(ValueError, match=f"episode 1.*{message}"):
            agent.remember([corridor_solution, corridor_solution | invalid_fields])
    assert agent.steps == 0
    assert evaluate_mean_return(agent.remember([corridor_solution] * 2), make_corridor()) == 1


@pytest.mark.parametrize(
    ("action_space", "fields", "message"),
    [
        (spaces.Box(-1, 1, (1,)), {"actions": [[0], [1.5]]}, r"actions, action\[0\] is 1.5"),
        (spaces.Box(0, 9, (1,), np.int64), {"actions": [[0], [1.5]]}, r"actions, action\[0\] is 1.5"),
        (spaces.Discrete(2), {"actions": [0, 0.5]}, "actions, channel action is 0.5"),
        (spaces.Discrete(2), {"actions": [0]}, "actions, .* shape"),
        (spaces.Discrete(2), {"observations": [0, 0.5, 1]}, "observations, channel obs is 0.5"),
        (spaces.Discrete(2), {"truncations": [True, False]}, "truncations, step 0"),
        (spaces.Discrete(2), {"terminations": [True, False]}, "terminations, step 0"),
        (spaces.Discrete(2), {"rewards": [0, np.nan]}, "rewards, the reward is nan"),
    ],
)
def test_error_names_the_episode_and_the_field(action_space, fields, message):
    agent = PredictiveAgent.from_spaces(spaces.Discrete(2), action_space)
    episode = {"observations": [0, 1, 0], "actions": [0, 1], "rewards": [0, 1], "terminations": [0, 1]}
    with pytest.raises(ValueError, match=f"episode 1 .* in its {message}"):
        agent.remember([episode, episode | fields])


def test_lists_of_dict_values_equal_their_batched_form(buffers_equal):
    space = spaces.Dict(a=spaces.Discrete(3), b=spaces.Box(0, 1, (1,)))
    as_list = [{"a": 0, "b": [0.25]}, {"a": 2, "b": [1]}, {"a": 1, "b": [0.3]}]
    agents = []
    for observations, actions in [
        (as_list, as_list[1:]),
        ({"a": [0, 2, 1], "b": [[0.25], [1], [0.3]]}, {"a": [2, 1], "b": [[1], [0.3]]}),
    ]:
        episode = {
            "observations": observations,
            "actions": actions,
            "rewards": [0, 1],
            "terminations": [0, 1],
        }
        agents.append(PredictiveAgent.from_spaces(space, space, seed=0).remember([episode]))
    assert buffers_equal(*agents)
    agents[0].save(file := io.BytesIO())
    assert PredictiveAgent.load(file).learner.buffer.action_values[1:].tolist() == [[2, 1], [1, 0.3]]


def test_list_of_lists_for_a_tuple_space_is_read_by_step_or_refused_as_ambiguous():
    agent = PredictiveAgent.from_spaces(spaces.Tuple([spaces.Discrete(5)] * 2), spaces.Discrete(2))
    with pytest.raises(ValueError, match="steps or Tuple parts"):
        agent.remember(
            [{"observations": [[0, 1], [2, 3]], "actions": [0], "rewards": [0], "terminations": [1]}]
        )
    observations = [[0, 1], [2, 3], [4, 0]]
    agent.remember(
        [{"observations": observations, "actions": [0, 0], "rewards": [0, 0], "terminations": [0, 1]}]
    )
    assert agent.learner.buffer.get_rows().values[:, :2].tolist() == observations


def test_rejected_episode_leaves_no_text():
    agent = PredictiveAgent.from_spaces(spaces.Text(9), spaces.Discrete(2))
    with pytest.raises(ValueError, match="action is 7"):
        agent.remember(
            [{"observations": ["secret", "x"], "actions": [7], "rewards": [0], "terminations": [1]}]
        )
    assert agent.encoder.get_vocabularies()[0].texts == []
