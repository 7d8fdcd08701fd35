import shutil
from pathlib import Path

from predictive_agent import envs
from predictive_agent._utils import checks
from predictive_agent.envs.base import chance


def test_make_needs_no_import_and_loads_no_extra_or_other_task(run_python, tmp_path):
    (tmp_path / "envs").mkdir()
    (tmp_path / "envs" / "__init__.py").write_text("OWNER = 'user'")
    result = run_python(
        "import sys, envs, gymnasium\n"
        "env = gymnasium.make('predictive_agent:PredictiveAgent/Pursuit-v0')\n"
        "env.reset(); env.step(0)\n"
        "print(envs.OWNER, {'PIL', 'pygame', 'torch', 'predictive_agent.envs.manipulation'} & set(sys.modules))"
    )
    assert result.stdout == "user set()\n", result.stderr


def test_importing_the_package_loads_no_kernel(run_python):
    result = run_python(
        "import sys, predictive_agent.envs\nprint('predictive_agent.envs.base.rules' in sys.modules)"
    )
    assert result.stdout == "False\n", result.stderr


def test_the_package_exports_chance_and_checks():
    assert (envs.chance, envs.checks) == (chance, checks)


def test_importing_under_the_bare_name_fails(run_python, tmp_path):
    shutil.copytree(
        Path(envs.__file__).parent, tmp_path / "envs", ignore=shutil.ignore_patterns("__pycache__")
    )
    assert "installs as 'predictive_agent.envs'" in run_python("import envs.pursuit").stderr
