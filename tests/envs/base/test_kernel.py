import shutil
from pathlib import Path

import pytest

import predictive_agent
from predictive_agent import envs

# A task outside the package, with the imports that docs/environments.md gives.
EXTERNAL_TASK = """
import numpy as np
from gymnasium import spaces

from predictive_agent.envs import chance, checks
from predictive_agent.envs.base.kernel import build_kernel
from predictive_agent.envs.base.rules import constants, rule, state_dtype
from predictive_agent.envs.base.task import Task

@rule
def start(state, options, table):
    state.value = 100 + chance.below(state, options.count)

@rule
def advance(state, options, table, action):
    return 0.0, False

@rule
def observe(state, options, table, out):
    out[0] = state.value

class External(Task):
    kernel = build_kernel(start, advance, observe)
    state = state_dtype(value=np.int64)
    channel_names = action_names = ("only",)
    observation_space = spaces.Box(0, 999, (1,), np.int64)
    action_space = spaces.Discrete(1)
    keys = {}
    reference = draw = None

    def __init__(self, count=50):
        self.options = constants(count=checks.check_integer("count", count, 1, 99))
"""


@pytest.fixture
def package_copy(tmp_path):
    """A copy of the package that a process in `tmp_path` imports, and whose `envs` cannot hold a cache."""
    directory = tmp_path / "predictive_agent"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(predictive_agent.__file__).parent, directory, ignore=ignore)
    shutil.copytree(Path(envs.__file__).parent, directory / "envs", ignore=ignore, dirs_exist_ok=True)
    # Permissions do not apply to root, but a file at the cache directory's path blocks every user.
    for path in (directory / "envs").rglob("__init__.py"):
        path.with_name("__pycache__").touch()
    return directory


@pytest.fixture
def reset_in_new_process(run_python, tmp_path):
    def reset(entry_point, field):
        """Return the state's `field` after a seeded reset, and the reset kernel's number of cache hits."""
        result = run_python(
            "from predictive_agent.envs.base.single_env import TaskEnv\n"
            f"env = TaskEnv({entry_point!r})\n"
            "env.reset(seed=0)\n"
            f"print(env.states[0].{field}, len(env.task.kernel.reset.stats.cache_hits))",
            XDG_CACHE_HOME=str(tmp_path / "cache"),
            HOME=str(tmp_path),
            NUMBA_CACHE_DIR="",
        )
        assert result.returncode == 0, result.stderr
        return tuple(map(int, result.stdout.split()))

    return reset


def make_sampler_return_its_maximum(package_directory):
    path = package_directory / "envs" / "base" / "chance.py"
    path.write_text(path.read_text().replace("return int(uniform(state, 0.0, count))", "return count - 1"))


def test_kernels_are_cached_outside_a_read_only_package_and_recompile_after_an_edit(
    package_copy, reset_in_new_process
):
    arguments = ("predictive_agent.envs.pursuit.curve:Pursuit", "phase")
    phase, hit_count = reset_in_new_process(*arguments)
    assert hit_count == 0
    assert reset_in_new_process(*arguments) == (phase, 1)
    make_sampler_return_its_maximum(package_copy)
    assert reset_in_new_process(*arguments) == (55, 0)


def test_an_external_task_recompiles_after_an_edit_to_itself_or_to_chance(
    package_copy, reset_in_new_process, tmp_path
):
    arguments = ("external:External", "value")
    (tmp_path / "external.py").write_text(EXTERNAL_TASK)
    value, _ = reset_in_new_process(*arguments)
    assert reset_in_new_process(*arguments) == (value, 1)
    (tmp_path / "external.py").write_text(EXTERNAL_TASK.replace("100 +", "100 + 200 +"))
    assert reset_in_new_process(*arguments) == (value + 200, 0)
    make_sampler_return_its_maximum(package_copy)
    assert reset_in_new_process(*arguments) == (349, 0)
