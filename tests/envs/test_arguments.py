import inspect

import gymnasium as gym
import pytest

from predictive_agent.envs import ENV_IDS


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_every_argument_is_documented_and_named_when_invalid(env_id):
    task_class = type(gym.make(env_id).unwrapped.task)
    for name in inspect.signature(task_class).parameters.keys() - {"kwargs"}:
        assert f"`{name}" in task_class.__doc__
        for invalid_value in (-1, 10**30, float("nan"), [[]]):
            with pytest.raises(ValueError, match=name):
                gym.make(env_id, **{name: invalid_value})


@pytest.mark.parametrize("name", ["Melody", "Inference", "Wildcard", "Duet", "TextDialogue"])
def test_rule_seed_determines_the_hidden_rules(make_env, name):
    first, repeated, other = (
        make_env(name, rule_seed=seed).unwrapped.task.table.tolist() for seed in (0, 0, 1)
    )
    assert first == repeated != other
