"""Validation, saving and the effect of `Config`."""

import io
import json
import re
import zipfile
from typing import get_args, get_origin, get_type_hints

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from predictive_agent import Config, PredictiveAgent
from predictive_agent._utils.config import apply_overrides
from predictive_agent.config import FittedQConfig, ModelConfig, RiskProfile, ScheduleConfig, TreeConfig
from predictive_agent.regression.model_tree import LEAF, TIME_SPLIT, ZERO_COLUMN
from predictive_agent.serialization.agents import HEADER_NAME

CUSTOM_CONFIG = Config(
    tree=TreeConfig(ridge=4.0, max_node_count=64),
    model=ModelConfig(use_difference_splits=False),
    fitted_q=FittedQConfig(default_profile=RiskProfile(0.5, 1.0, 0.1, 2.0)),
    schedule=ScheduleConfig(novelty_scales=(1.0, 0.5)),
)


def create_agent(config):
    return PredictiveAgent.from_spaces(spaces.Discrete(2), spaces.Discrete(2), config=config)


def iterate_invalid_overrides(config_class):
    """Yield a field's path, an invalid value, and overrides that set it, for every field at any depth."""
    for field, annotation in get_type_hints(config_class, include_extras=True).items():
        if hasattr(annotation, "_fields"):
            for path, value, overrides in iterate_invalid_overrides(annotation):
                yield f"{field}.{path}", value, {field: overrides}
        elif get_origin(annotation) is tuple:
            yield field, 1.0, {field: 1.0}
            for value in list_invalid_values(get_args(annotation)[0]):
                yield f"{field}[0]", value, {field: (value,)}
        else:
            for value in list_invalid_values(annotation):
                yield field, value, {field: value}


def list_invalid_values(annotation):
    if annotation is bool:
        return [1, "no"]
    value_type, (low, high) = get_args(annotation)
    return [low - 1, 2 * high + 1, True, "1", low + 0.5 if value_type is int else np.nan]


def test_error_names_the_invalid_field_and_its_value():
    cases = list(iterate_invalid_overrides(Config))
    assert {path.split(".")[0] for path, _, _ in cases} == set(Config._fields)
    for path, value, overrides in cases:
        with pytest.raises(ValueError) as error_info:
            create_agent(apply_overrides(Config(), overrides))
        assert str(error_info.value).startswith(f"config.{path} must be ")
        assert str(error_info.value).endswith(f", not {value!r}")


@pytest.mark.parametrize(
    ("config", "error_type", "message"),
    [
        ({"tree": 1}, TypeError, "config must be a Config, not {'tree': 1}"),
        (Config(tree=ModelConfig()), TypeError, "config.tree must be a TreeConfig, not ModelConfig("),
        (
            Config(schedule=ScheduleConfig(peak_scales=())),
            ValueError,
            "config.schedule.peak_scales must not be empty",
        ),
    ],
)
def test_error_names_an_invalid_container(config, error_type, message):
    with pytest.raises(error_type, match=re.escape(message)):
        create_agent(config)


def test_values_are_converted_to_their_declared_types():
    """A kernel that received another type would be compiled again."""
    config = create_agent(Config(tree=TreeConfig(ridge=4, max_node_count=np.int32(64)))).config
    assert (type(config.tree.ridge), type(config.tree.max_node_count)) == (float, int)


def test_custom_config_survives_saving_and_loading(buffers_equal):
    agent = PredictiveAgent("Pursuit-v0", seed=0, config=CUSTOM_CONFIG).learn(100)
    file = io.BytesIO()
    agent.save(file)
    loaded = PredictiveAgent.load(file, "Pursuit-v0")
    assert loaded.config == loaded.learner.config == CUSTOM_CONFIG
    assert buffers_equal(agent.learn(50), loaded.learn(50))
    assert not buffers_equal(agent, PredictiveAgent("Pursuit-v0", seed=0).learn(100).learn(50))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"tree": {"ridge": -1}}, r"header\['config'\]\.tree\.ridge must be .*, not -1"),
        ({"schedule": {"peak_scales": [1, "x"]}}, r"schedule\.peak_scales\[1\] must be .*, not 'x'"),
        ({"schedule": {"peak_scales": []}}, "peak_scales must not be empty"),
        ({"tree": 3}, "3 is not a mapping from fields of TreeConfig"),
        ({"tree": {"unknown_field": 1}}, "unknown_field"),
        ({"unknown_part": {}}, "unknown_part"),
        ({"tree": {"ridge": {}}}, "ridge must be a number"),
        (None, ""),
    ],
)
def test_file_with_an_invalid_config_is_rejected(overrides, message):
    valid_file = io.BytesIO()
    create_agent(None).save(valid_file)
    invalid_file = io.BytesIO()
    with zipfile.ZipFile(valid_file) as source, zipfile.ZipFile(invalid_file, "w") as destination:
        for name in source.namelist():
            content = source.read(name)
            if name == HEADER_NAME:
                content = json.dumps(json.loads(content) | {"config": overrides})
            destination.writestr(name, content)
    with pytest.raises(ValueError, match=f"cannot be loaded.*{message}"):
        PredictiveAgent.load(invalid_file)


class MixedDynamics(gym.Env):
    """Two random walks, with a reward where they meet, and a continuous channel that follows the logistic map."""

    observation_space = spaces.Tuple([spaces.MultiDiscrete([6, 6]), spaces.Box(0, 1)])
    action_space = spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.positions = np.array([0, 3])
        self.population = np.array([0.3])
        return (self.positions, self.population), {}

    def step(self, action):
        reward = float(self.positions[0] == self.positions[1])
        self.positions = (self.positions + self.np_random.integers(2, size=2)) % 6
        self.population = 3.9 * self.population * (1 - self.population)
        return (self.positions, self.population), reward, False, False, {}


@pytest.mark.parametrize("use_difference_splits", [True, False])
def test_difference_splits_switch_keeps_linear_leaves_and_polynomials(
    use_difference_splits, record_random_policy, create_fit_context
):
    env = MixedDynamics()
    config = Config(model=ModelConfig(use_difference_splits=use_difference_splits))
    fit = create_fit_context(env, record_random_policy(env, 600), config).model_fit
    nodes = np.concatenate([fit.model.nodes, fit.behavior_model.nodes])
    splits = nodes[~np.isin(nodes["kind"], [LEAF, TIME_SPLIT])]
    # A split with another multiplier tests a pair of a feature's value and an action, and is no difference.
    is_difference = (splits["subtracted_column"] != ZERO_COLUMN) & (splits["multiplier"] == 1)
    assert len(splits) > 0
    assert is_difference.any() == use_difference_splits
    assert fit.model.slopes.any()
    assert fit.model.polynomial.weights.any()
