import json
import shutil
from pathlib import Path

import pytest
from PIL import Image

from predictive_agent import PredictiveAgent
from predictive_agent.baselines.benchmark import evaluation
from predictive_agent.baselines.benchmark.results import Result
from predictive_agent.baselines.reporting import report

pytestmark = pytest.mark.usefixtures("user_envs", "executed_jobs")


@pytest.fixture(autouse=True)
def skip_report_figures(monkeypatch):
    monkeypatch.setattr(report, "_write_curves", lambda *_: {})


def read_result(directory="run"):
    return Result.read(Path(directory, "result.json"))


@pytest.mark.parametrize("class_name", ["Match", "Exclusive", "Masked"])
def test_every_command_takes_a_class_and_closes_its_instances(run_command, user_envs, class_name):
    env = f"user_envs:{class_name}"
    for command_line, expected_output in [
        (f"train {env} --steps 200 --out run", "return 3.00"),
        (f"evaluate run --env {env}", "return 3.00"),
        ("evaluate run --trust --best", "return 3.00"),
        ("explain run --trust --page why.html", "Wrote why.html"),
        ("watch run --trust --gif trained.gif", "Wrote trained.gif"),
        (f"watch {env} --gif random.gif", "Wrote random.gif"),
        (
            f"tune {env} --agents rmax --steps 200 --threshold 3 --set gamma=0 --trials 1 --seeds 1",
            "the best scored",
        ),
    ]:
        output = run_command(command_line)
        assert (output.status, expected_output in output.out) == (0, True), output
        assert not user_envs.open_instances
    rewards = PredictiveAgent.load("run/agent.zip").learner.buffer.get_rows().metadata["reward"]
    assert len(rewards) == 200 + 67  # no training episode was abandoned for an evaluation


def test_single_instance_is_compared_in_one_process(run_command, user_envs):
    output = run_command("compare user_envs:Exclusive --agents ppo rmax --seeds 1 --steps 1024 --out run")
    assert (output.status, user_envs.open_instances) == (0, set())
    results = [Result.read(path) for path in sorted(Path("run/results").iterdir())]
    assert [result.final_return for result in results] == [3, 3]
    assert [checkpoint.steps for checkpoint in results[0].curve] == [512, 1_024]
    assert len(list(Path("run/clips").iterdir())) == 2


@pytest.mark.parametrize(
    ("arguments", "max_instance_count"), [("Match", 35), ("Slow", 4), ("Match --single-instance", 2)]
)
def test_instances_are_reused_between_evaluations(run_command, user_envs, arguments, max_instance_count):
    run_command(f"train user_envs:{arguments} --agent rmax --steps 600")
    assert len(user_envs.created_instances) <= max_instance_count


def test_word_list_is_read_once(run_command, monkeypatch):
    Path("words.txt").write_text("ab ba aa bb")
    read_paths = []
    real_read_text = Path.read_text

    def record_read(path, **options):
        read_paths.append(path.name)
        return real_read_text(path, **options)

    monkeypatch.setattr(Path, "read_text", record_read)
    assert run_command("train TextParrot-v0 --env-args words=words.txt --agent rmax --steps 200").status == 0
    assert read_paths.count("words.txt") == 1


def test_arguments_and_wrappers_are_applied_and_recorded(run_command):
    options = (
        "--env-args prize=2 --wrappers ClipReward max_reward=1.5 --env-args max_episode_steps=2 "
        "--wrappers user_envs:Scaled factor=10"
    )
    assert (
        "return 30.00"
        in run_command(f"train user_envs:Match {options} --agent rmax --steps 99 --out run").out
    )
    assert "return 30.00" in run_command("evaluate run --env user_envs:Match").out
    assert "return 20.00" in run_command("evaluate run --trust --env-args prize=1").out


def test_recorded_wrapper_is_imported_only_on_request(run_command):
    run_command("train Pursuit-v0 --wrappers user_envs:Scaled factor=0 --agent random --steps 1 --out run")
    assert "wrapper 'user_envs:Scaled' imports a module" in run_command("evaluate run").err
    assert "return 0.00" in run_command("evaluate run --trust").out


def test_relative_paths_work_from_another_directory(run_command, monkeypatch):
    Path("prize.txt").write_text("7")
    Path("words.txt").write_text("ab ba aa bb")
    train_command = "train user_envs.py:PrizeFromFile --env-args path=prize.txt --out"
    run_command(f"{train_command} run --steps 200")
    run_command("train TextParrot-v0 --env-args words=words.txt --agent rmax --steps 9 --out words")
    Path("other").mkdir()
    monkeypatch.chdir("other")
    Path("prize.txt").write_text("5")
    assert "return 21.00" in run_command("evaluate ../run --trust").out
    assert "return 15.00" in run_command("evaluate ../run --trust --env-args path=prize.txt").out
    assert "return 21.00" in run_command(f"{train_command} ../run --steps 210 --resume").out
    assert run_command("evaluate ../words").status == 0


@pytest.mark.parametrize("crash_step", [40, 300])
def test_error_in_training_saves_every_step(run_command, user_envs, crash_step):
    command_line = f"train user_envs:Crashing --env-args crash_step={crash_step} --steps 320 --out run"
    output = run_command(f"{command_line} --agent predictive")
    assert (output.status, user_envs.open_instances) == (1, set())
    assert "the simulator has died" in output.err
    assert PredictiveAgent.load("run/agent.zip").steps == crash_step
    assert "NaN" not in Path("run/result.json").read_text()
    Path("repaired").touch()
    assert run_command(f"{command_line} --resume").status == 0
    assert read_result().curve[-1].steps == 320


def test_best_checkpoint_and_curve_are_kept(run_command):
    command_line = "train user_envs:PrizeFromFile --env-args path=prize.txt --out run"
    Path("prize.txt").write_text("2")
    run_command(f"{command_line} --steps 181")
    Path("prize.txt").write_text("1")
    assert "return 6.00 at 181 steps" in run_command(f"{command_line} --steps 300 --resume").out
    assert PredictiveAgent.load("run/best.zip").steps == read_result().best_steps == 181
    assert PredictiveAgent.load("run/agent.zip").steps == 300
    with Image.open("run/curve.png") as image:
        assert image.format == "PNG"


def test_cut_episodes_are_reported(run_command, monkeypatch):
    monkeypatch.setattr(evaluation, "INITIAL_STEP_LIMIT", 5)
    monkeypatch.setattr(evaluation, "MAX_EPISODE_STEPS", 50)
    for command_line in (
        "train user_envs:Endless --agent random --steps 1 --out run",
        "evaluate run --trust",
        "compare user_envs:Endless --agents random --steps 1 --seeds 1",
    ):
        assert "cut at 5 steps" in run_command(command_line).out


def test_agent_that_ignores_masks_is_skipped_when_an_illegal_action_raises(run_command):
    output = run_command("train user_envs:Masked --agent ppo --out run")
    assert (output.status, "ppo-mask" in output.err, "Traceback" in output.err) == (2, True, False)
    output = run_command(
        "compare user_envs:Masked --agents ppo ppo-mask random --steps 512 --seeds 1 --out run"
    )
    assert (output.status, "Skipped user_envs:Masked ppo seed 0" in output.err) == (0, True)
    assert {Result.read(path).run.agent for path in Path("run/results").iterdir()} == {"ppo-mask", "random"}


def test_ids_that_differ_in_punctuation_keep_their_own_files(run_command, executed_jobs):
    options = "--agents rmax --steps 99 --seeds 1 --threshold 1"
    for _ in range(2):
        for env_id in ("user_envs:Games/Match-v0", "user_envs:Games-Match-v0"):
            assert run_command(f"compare {env_id} {options} --out run").status == 0
            assert run_command(f"tune {env_id} {options} --trials 1 --out tuned").status == 0
    assert len(executed_jobs) == 4
    assert sorted(Result.read(path).final_return for path in Path("run/results").iterdir()) == [0, 300]
    assert len(list(Path("run/clips").iterdir())) == 2
    searches = [json.loads(path.read_text()) for path in Path("tuned").glob("*.json")]
    assert len({search["base"]["task"]["id"] for search in searches}) == 2


def test_classes_of_one_name_in_two_modules_are_different_tasks(run_command, executed_jobs):
    shutil.copy("user_envs.py", "user_envs_copy.py")
    run_command("compare user_envs:Match user_envs_copy:Match --agents random --steps 1 --seeds 1")
    assert len(executed_jobs) == 2


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("user_envs:Mach", "Did you mean Match"),
        ("missing.py:Match", "does not exist"),
        ("user_envs:Crashing", "crash_step"),
        ("user_envs:create_list", "must return one gymnasium.Env, not a list"),
        ("user_envs:Match --wrappers Flatten", "has no wrapper 'Flatten'"),
        ("user_envs:Match --wrappers user_envs:Scaled", "factor"),
        ("user_envs:Match --wrappers factor=2", "must start with the name of a wrapper"),
        ("user_envs:create_nan_env", "observation['speed'][1] is nan"),
    ],
)
def test_invalid_env_gets_a_message(run_command, user_envs, arguments, expected_message):
    output = run_command(f"train {arguments} --out run")
    assert (output.status, expected_message in output.err) == (2, True), output
    assert not user_envs.open_instances
    assert not Path("run").exists()
