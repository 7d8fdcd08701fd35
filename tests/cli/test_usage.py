import runpy
import sys
from pathlib import Path

import pytest

from predictive_agent.baselines.agents.registry import AGENT_FACTORIES
from predictive_agent.baselines.benchmark.results import Result

SCRIPTS_DIRECTORY = Path(__file__).parents[2] / "scripts"


@pytest.mark.parametrize(
    ("command_line", "expected_message"),
    [
        ("train Persuit-v0", "Did you mean Pursuit-v0"),
        ("train CartPole-v1 --agent pop", "The agents are predictive"),
        ("train CartPole-v1 --steps 0", "--steps must be at least 1"),
        ("train CartPole-v1 --seed -1", "--seed must be at least 0"),
        ("compare CartPole-v1 Persuit-v0", "Did you mean Pursuit-v0"),
        ("compare --seeds 0", "--seeds must be at least 1"),
        ("compare --jobs 0", "--jobs must be at least 1"),
        ("compare --agents", "at least one name"),
        ("compare CartPole-v1 --set ppo.gama=0.9", "ppo has no setting 'gama'"),
        ("compare CartPole-v1 --set ppo.n_envs=two", "n_envs of ppo must be a value like 8"),
        ("compare CartPole-v1 --set predictive.discount=2", "discount must be between"),
        ("compare CartPole-v1 --set dqn.gamma=0.9", "not among the agents"),
        ("compare CartPole-v1 --set gamma", "NAME=VALUE"),
        ("compare CartPole-v1 --agents sac rmax reference", "None of the agents"),
        ("compare CartPole-v1 --agents json:nothing", "has no callable 'nothing'"),
        ("compare Pursuit-v0 --env-args sise=3", "sise"),
        ("compare CartPole-v1 --tuned nowhere", "nowhere is not one"),
        ("tune CartPole-v1 --agents predictive", "not predictive"),
        ("tune Blackjack-v1 --agents rmax", "--threshold"),
        ("report .", "not the directory of a comparison"),
        ("watch nowhere", "nowhere is not a file or directory"),
        ("watch Pursuit-v0 --agent ppo", "must be trained first"),
        ("play Pendulum-v1", "have no keys"),
        ("evaluate nowhere", "nowhere does not exist"),
        ("evaluate .", "result.json"),
    ],
)
def test_usage_error_prints_a_message_and_creates_no_files(run_command, command_line, expected_message):
    output = run_command(command_line)
    assert output.status == 2
    assert expected_message in output.err
    assert not list(Path().iterdir())


@pytest.mark.parametrize("command_line", ["compare", "train CartPole-v1 --agent ppo"])
def test_missing_extra_prints_its_install_command(run_command, monkeypatch, command_line):
    monkeypatch.setitem(sys.modules, "stable_baselines3", None)
    monkeypatch.delitem(sys.modules, "predictive_agent.baselines.agents.neural", raising=False)
    assert 'pip install ".[baselines]"' in run_command(command_line).err
    assert not list(Path().iterdir())


@pytest.mark.parametrize("name", ["train", "compare"])
def test_help_names_every_agent(run_command, capsys, name):
    with pytest.raises(SystemExit):
        run_command(f"{name} --help")
    text = capsys.readouterr().out
    assert [agent for agent in AGENT_FACTORIES if agent not in text] == []


@pytest.mark.parametrize(
    ("script", "options", "agent"),
    [
        ("train.py", "--agent random", "random"),
        ("train_baseline.py", "", "ppo"),
        ("train_baseline.py", "--agent random", "random"),
        ("compare.py", "--agents random --seeds 1", "random"),
    ],
)
def test_scripts_run_the_command(tmp_path, monkeypatch, script, options, agent):
    arguments = ["CartPole-v1", "--steps", "1", "--out", str(tmp_path), *options.split()]
    monkeypatch.setattr(sys, "argv", [script, *arguments])
    with pytest.raises(SystemExit, match="^0$"):
        runpy.run_path(str(SCRIPTS_DIRECTORY / script), run_name="__main__")
    result_paths = [*tmp_path.glob("result.json"), *tmp_path.glob("results/*.json")]
    assert [Result.read(path).run.agent for path in result_paths] == [agent]
