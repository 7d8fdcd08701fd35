import pytest

from predictive_agent.envs.base.rules import constants, select_integer


def test_a_field_named_like_a_numpy_attribute_is_rejected():
    with pytest.raises(ValueError, match=r"Rename the fields \['size'\]"):
        constants(size=3, speed=1.0)


def test_select_integer_equals_a_conditional_expression():
    assert (select_integer(True, -3, 200), select_integer(False, -3, 200)) == (-3, 200)
