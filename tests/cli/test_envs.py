from predictive_agent.envs.registry import TASK_SPECS


def test_envs_lists_every_id_with_a_description(run_command):
    lines = run_command("envs").out.splitlines()[1:]
    assert [command_line.split()[0] for command_line in lines] == [f"{spec.name}-v0" for spec in TASK_SPECS]
    assert "carries it to the basket" in lines[0]
