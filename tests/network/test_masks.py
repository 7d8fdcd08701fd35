"""No network takes an illegal action."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from predictive_agent.network import Chooser, Listener, Network, Speaker

PAIR_SPACE = spaces.MultiDiscrete([3, 3])
ACTION = ["one.B0", "two.B1"]
WIRINGS = {
    "single": ({"one": Chooser(PAIR_SPACE)}, {"body": "one.B"}),
    "independent": ({"one": Chooser(3), "two": Chooser(3)}, {"body": ["two.B", "one.B"]}),
    "shared": (
        dict.fromkeys(("one", "two"), Chooser(PAIR_SPACE)),
        {"body": ACTION, "one.outcome": ACTION, "two.outcome": ACTION},
    ),
    "selector": (
        {
            "one": Chooser(3),
            "low": Chooser(1),
            "high": Chooser(spaces.Discrete(2, start=1)),
            "two": Chooser(),
        },
        {"body": ["one.B", "two.B"], "two.options": ["low.B", "high.B"]},
    ),
}


class MaskedEnv(gym.Env):
    """The cue determines which of the nine pairs are legal. No mask is a product of masks of the components."""

    observation_space = spaces.Discrete(3)
    action_space = PAIR_SPACE
    masks = np.array([np.roll(np.eye(3, dtype=bool), cue, axis=1).ravel() for cue in range(3)])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue = self.np_random.integers(3)
        return self.cue, {}

    def action_masks(self):
        return self.masks[self.cue]

    def step(self, action):
        assert self.action_masks()[3 * action[0] + action[1]]
        self.cue = self.np_random.integers(3)
        return self.cue, action[0] - 3.0, self.cue == 0, False, {}


def create_network(name):
    nodes, wiring = WIRINGS[name]
    return Network(
        MaskedEnv(), nodes, wiring | {"all": "body", "all.wish": "body.W"}, {"all": list(nodes)}, seed=0
    )


@pytest.mark.parametrize("name", WIRINGS)
def test_actions_are_legal_in_learn_and_predict(name):
    network = copy.deepcopy(create_network(name).learn(100)).learn(50).freeze("one").learn(20)
    for deterministic in (True, False):
        # Each cue gets the mask of another.
        actions, _ = network.predict([1, 2, 0], deterministic=deterministic, action_masks=MaskedEnv.masks)
        assert MaskedEnv.masks[range(3), actions @ [3, 1]].all()


def test_an_inserted_node_obeys_the_mask():
    assert create_network("independent").learn(50).insert("editor", "two.B", "body").learn(100).steps == 150


@pytest.mark.parametrize("name", ["single", "independent", "selector"])
def test_a_rebuilt_node_learns_the_logged_masks(name, get_buffer_rows, save_and_load):
    network = save_and_load(create_network(name).learn(200))
    node_name = list(WIRINGS[name][0])[-1]
    expected = get_buffer_rows(network, node_name)
    network.wire({f"{node_name}.wish": "body.W"})
    rows = get_buffer_rows(network, node_name)
    starts = rows.metadata["previous_row"][rows.find_transitions()]
    assert not np.shares_memory(rows.values, expected.values)
    assert np.array_equal(rows.masks[starts], expected.masks[starts])


def test_predict_without_masks_avoids_actions_that_were_masked():
    actions, _ = create_network("single").learn(300).predict([0, 1, 2])
    assert actions.tolist() == [[2, 2], [2, 0], [2, 1]]


def test_masks_in_info_are_read_unless_disabled(make_single_node_network, get_buffer_rows):
    for use_masking in (True, False):
        network = make_single_node_network(gym.make("Taxi-v4")).learn(5, use_masking=use_masking)
        assert get_buffer_rows(network, "policy").has_masks == use_masking


def test_an_all_false_mask_is_rejected_and_changes_nothing():
    network = create_network("independent")
    network.begin(0)
    with pytest.raises(ValueError, match="allows no action"):
        network.step(1, 0, action_masks=np.zeros(9))
    assert network.under_way
    assert network.step(1, 0, terminated=True, action_masks=np.zeros(9)) is None
    assert network.steps == 1


def test_a_wiring_that_cannot_obey_the_mask_is_refused():
    nodes = {"encoder": Listener(), "decoder": Speaker("encoder")}
    wiring = {"encoder": "body", "decoder": "encoder.G", "body": "decoder.B"}
    network = Network((spaces.Discrete(2), spaces.Discrete(2)), nodes, wiring)
    for act in (network.begin, network.predict):
        with pytest.raises(ValueError, match=r"mask forbids 0, and the wiring of 'body', \['decoder.B'\]"):
            act(0, action_masks=[0, 1])
    assert not network.under_way
    network.insert("editor", "decoder.B", "body")
    assert network.begin(0, action_masks=[0, 1]) == 1
