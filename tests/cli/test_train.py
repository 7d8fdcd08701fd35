import signal
from contextlib import nullcontext
from pathlib import Path

import gymnasium as gym
import pytest

from predictive_agent import PredictiveAgent
from predictive_agent.baselines.benchmark.directories import open_output_directory
from predictive_agent.baselines.benchmark.results import Result
from predictive_agent.cli import train


@pytest.mark.parametrize("agent_name", ["predictive", "diary", "ppo", "rmax"])
def test_saved_agent_has_the_same_return_when_loaded(run_command, agent_name):
    trained = run_command(f"train TextParrot-v0 --agent {agent_name} --steps 200 --out run")
    assert trained.status == 0
    assert "recent return" in trained.err
    expected_summary = f"return {Result.read(Path('run/result.json')).final_return:.2f} over 200"
    assert expected_summary in trained.out
    assert expected_summary in run_command("evaluate run").out
    evaluated = run_command(f"evaluate run/agent.zip --agent {agent_name} --env TextParrot-v0")
    assert expected_summary in evaluated.out


def test_settings_and_env_args_are_recorded_and_reused(run_command):
    run_command(
        "train Melody-v0 --agent rmax --steps 9 --set gamma=0.5 --env-args max_episode_steps=1 --out run"
    )
    run = Result.read(Path("run/result.json")).run
    assert (run.settings["gamma"], run.task.kwargs) == (0.5, {"max_episode_steps": 1})
    mean_return = float(run_command("evaluate run").out.split()[3])
    assert mean_return <= 1  # a random policy gets about 8 in a whole episode


def test_training_twice_keeps_both_runs(run_command):
    for _ in range(2):
        run_command("train Blackjack-v1 --agent random --steps 10")
    assert len(list(Path("runs").glob("*-Blackjack-v1-random-*/result.json"))) == 2


def test_interrupt_saves_the_agent(run_command, monkeypatch):
    def send_interrupt(*_):
        signal.raise_signal(signal.SIGINT)

    handler = signal.getsignal(signal.SIGINT)
    monkeypatch.setattr(train, "show_progress", lambda *_, **__: nullcontext(send_interrupt))
    assert run_command("train CartPole-v1 --agent ppo --out run").status == 130
    assert Result.read(Path("run/result.json")).curve[-1].steps == 256
    assert run_command("evaluate run --episodes 2").status == 0
    assert signal.getsignal(signal.SIGINT) is handler


def test_recorded_module_is_imported_only_on_request(run_command):
    env_id = "gymnasium.envs:CartPole-v1"
    run_command(f"train {env_id} --agent random --steps 1 --out run")
    assert "imports a module" in run_command("evaluate run").err
    assert run_command(f"evaluate run --env {env_id}").status == 0


def test_recorded_task_argument_is_rejected(run_command):
    entry_point = gym.spec("PredictiveAgent/Duet-v0").kwargs["task"]
    assert (
        run_command(f"train Duet-v0 --agent random --steps 1 --env-args task={entry_point} --out run").status
        == 0
    )
    assert "'task' imports a module" in run_command("evaluate run").err


@pytest.mark.parametrize("agent_name", ["predictive", "ppo", "rmax"])
@pytest.mark.parametrize("content", [b"", b"not an agent", b"PK\x03\x04 cut short"])
def test_corrupt_file_is_named_in_the_error(run_command, agent_name, content):
    Path("broken.zip").write_bytes(content)
    output = run_command(f"evaluate broken.zip --agent {agent_name} --env Taxi-v4")
    assert output.status == 2
    assert "Cannot load broken.zip" in output.err


@pytest.mark.parametrize("command", ["train Duet-v0 --out", "train Duet-v0 --resume --out", "chat"])
def test_second_command_on_a_directory_is_refused(run_command, command):
    with open_output_directory(Path("run"), ""):
        output = run_command(f"{command} run")
    assert (output.status, "Another command is writing to run" in output.err) == (2, True)


@pytest.mark.parametrize("lost_files", [[], ["result.json"], ["result.json", "agent.zip", "best.zip"]])
def test_run_resumes_after_a_kill_in_mid_write(run_command, lost_files):
    run_command("train TextParrot-v0 --steps 20 --out run")
    for name in lost_files:
        Path("run", name).unlink()
    Path("run/.partial-abc").mkdir()
    Path("run/.partial-abc/agent.zip").write_bytes(b"PK")
    assert run_command("train TextParrot-v0 --steps 30 --out run --resume").status == 0
    assert PredictiveAgent.load("run/agent.zip").steps == 30
    assert not list(Path("run").glob(".partial-*"))


def test_crashed_run_resumes_from_its_last_checkpoint(run_command, monkeypatch):
    def exit_at_step_300(_, steps):
        if steps == 300:
            raise SystemExit

    command_line = "train TextParrot-v0 --steps 600 --out run"
    with monkeypatch.context() as patches, pytest.raises(SystemExit):
        patches.setattr(train, "show_progress", lambda *_, **__: nullcontext(exit_at_step_300))
        run_command(command_line)
    previous_curve = Result.read(Path("run/result.json")).curve
    assert previous_curve[-1].steps == PredictiveAgent.load("run/agent.zip").steps == 256
    assert "discount was 0.99" in run_command(f"{command_line} --resume --set discount=0.5").err
    assert "another run" in run_command(f"{command_line} --resume --seed 1").err
    assert "cannot resume" in run_command(f"{command_line} --resume --agent rmax").err
    assert run_command(f"{command_line} --resume").status == 0
    curve = Result.read(Path("run/result.json")).curve
    assert [checkpoint.steps for checkpoint in curve] == [128, 181, 256, 362, 512, 600]
    assert curve[:3] == previous_curve
    assert curve[3].seconds > previous_curve[-1].seconds
    assert PredictiveAgent.load("run/agent.zip").steps == 600
