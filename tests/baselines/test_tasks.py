import pytest

from predictive_agent.baselines.errors import UsageError
from predictive_agent.baselines.tasks import CORE_TASKS, find_task, find_tasks


@pytest.mark.parametrize("prefix", ["", "PredictiveAgent/", "predictive_agent:PredictiveAgent/"])
def test_builtin_ids_resolve_with_or_without_namespace_and_module(prefix):
    task = find_task(prefix + "Pursuit-v0")
    assert (task.id, task.name, task.steps) == ("PredictiveAgent/Pursuit-v0", "Pursuit-v0", 3_000)


def test_core_tasks_have_registered_thresholds():
    assert [find_task(env_id).threshold for env_id in CORE_TASKS] == [8.6, 175, 0.95, 0.75]


def test_parrot_is_evaluated_on_the_test_split():
    task = find_task("TextParrot-v0")
    assert task.make_eval_env().spec.kwargs["split"] == "test"
    assert task.make_env().spec.kwargs.get("split") != "test"


def test_custom_words_are_split_into_train_and_test():
    task = find_task("TextParrot-v0", {"words": ["ab", "ba", "aa", "bb"]})
    assert (task.make_env().unwrapped.task.words, task.make_eval_env().unwrapped.task.words) == (
        ["aa", "ab", "ba"],
        ["bb"],
    )


def test_external_tasks_can_be_made_and_have_thresholds():
    tasks = find_tasks(["outside", "Taxi-v4"])
    assert len(tasks) == 12
    assert all(task.get_spaces() and task.threshold is not None for task in tasks)


def test_task_is_found_by_its_short_name():
    tasks = find_tasks(["headline", "outside"])
    assert find_tasks([task.name for task in tasks]) == tasks


def test_id_keeps_its_registering_module():
    task = find_task("minigrid:MiniGrid-Empty-5x5-v0")
    assert (task.id, task.name) == ("minigrid:MiniGrid-Empty-5x5-v0", "MiniGrid-Empty-5x5-v0")
    assert task.make_env().observation_space.shape == (7, 7, 3)


def test_minigrid_mission_is_observed_if_it_varies():
    task = find_task("minigrid:MiniGrid-Fetch-5x5-N2-v0")
    assert "mission" in task.make_env().reset()[0]
    record_without_field = {"id": task.id}
    assert task.from_record(record_without_field).make_env().observation_space.shape == (7, 7, 3)


def test_record_of_a_builtin_task_has_the_keys_of_format_1():
    expected = "id steps baseline_steps checkpoint_episodes final_episodes test_kwargs threshold kwargs hold"
    assert list(find_task("Pursuit-v0", {"max_episode_steps": 5}).to_record()) == expected.split()


@pytest.mark.parametrize(
    ("unknown_id", "expected_message"),
    [
        ("Persuit-v0", "Did you mean Pursuit-v0"),
        ("PredictiveAgent/pursuit", "Did you mean Pursuit-v0"),
        ("cartpole-v1", "Did you mean CartPole-v1"),
        ("CartPole-v7", "CartPole-v1"),
        ("?? ??", "package:id"),
        ("", "package:id"),
        ("no_such_package:Task-v0", "Cannot import 'no_such_package'"),
        (":Task-v0", "Cannot import ''"),
    ],
)
def test_unknown_id_gets_a_suggestion(unknown_id, expected_message):
    with pytest.raises(UsageError, match=expected_message):
        find_task(unknown_id)
