import numpy as np
import pytest

from predictive_agent import PredictiveAgent


@pytest.mark.parametrize(
    ("name", "value"),
    [("discount", 1), ("capacity", 1e6), ("hope", np.nan), ("unknown", 1), ("seed", -1), ("periodic", True)],
)
def test_error_names_the_invalid_setting(name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        PredictiveAgent("Pursuit-v0", **{name: value})


def test_boolean_setting_rejects_a_string():
    with pytest.raises(TypeError, match="periodic"):
        PredictiveAgent.diary("Melody-v0", periodic="no")
