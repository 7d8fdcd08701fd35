from predictive_agent.baselines.agents import presets
from predictive_agent.baselines.benchmark.run_config import create_run_config
from predictive_agent.baselines.tasks import find_tasks


def test_presets_name_known_tasks_and_valid_settings():
    tasks = {task.name: task for task in find_tasks(["headline", "outside"])}
    assert {task for _, task in presets._ZOO_SETTINGS | presets._RULE_BASED_SETTINGS} | set(
        presets._PPO_TRIAL_SETTINGS
    ) <= set(tasks)
    for agent_name, defaults in presets.DEFAULT_SETTINGS.items():
        for task in tasks.values():
            settings = create_run_config(task, agent_name, 0).settings
            assert presets.apply_overrides(agent_name, defaults, settings) == settings
