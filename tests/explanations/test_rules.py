import pytest

from predictive_agent import PredictiveAgent


def test_extracted_rules_include_the_true_rule_of_wildcard():
    agent = PredictiveAgent("Wildcard-v0", seed=0).learn(2_000)
    obey_values = agent.env.unwrapped.task.obey_values
    expected = {f"channel {channel}": sorted(values) for channel, values in obey_values.items()}
    premises = [
        {condition.name: condition.values for condition in rule.conditions}
        for rule in agent.rules().rules
        if rule.outcome == "reward 1" and not rule.counterexamples
    ]
    assert expected | {"move": ["obey"]} in premises


def test_every_model_based_agent_has_rules(trained):
    agent = trained.agent
    if agent.is_diary:
        with pytest.raises(TypeError, match="diary"):
            agent.rules()
        return
    rules = agent.rules(least=8)
    assert all(rule.support >= 8 for rule in rules.rules)
    assert len(str(rules).splitlines()) == max(len(rules.rules) + len(rules.chains), 1)
