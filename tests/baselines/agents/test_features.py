import numpy as np
from gymnasium import spaces

from predictive_agent.baselines.agents.features import SpaceEncoder


def test_integer_box_is_encoded_as_numbers_and_one_hot():
    box = spaces.Box(np.array([-1, 5]), np.array([1, 6]), dtype=np.int8)
    assert SpaceEncoder(box).encode_rows(np.array([[0, 6]], np.int8)).tolist() == [
        [0, 6, *(0, 1, 0), *(0, 1)]
    ]
