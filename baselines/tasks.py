"""Benchmark tasks: environments with their budgets, thresholds and evaluation protocol."""

import contextlib
import difflib
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import gymnasium as gym

from predictive_agent.baselines.checked_env import CheckedEnv
from predictive_agent.baselines.env_factory import (
    WorkingDirectoryWrapper,
    WrapperSpec,
    apply_wrappers,
    create_registered_env,
    create_unregistered_env,
)
from predictive_agent.baselines.env_pool import acquire_env
from predictive_agent.baselines.errors import UsageError
from predictive_agent.baselines.imports import import_user_module
from predictive_agent.envs import ENV_IDS, NAMESPACE

NAMESPACE_PREFIX = f"{NAMESPACE}/"
SLOW_CONSTRUCTION_SECONDS = 0.05  # an environment that takes longer to create is evaluated in one instance
MINIGRID_IMAGE_WRAPPER = WrapperSpec(name="minigrid.wrappers:ImgObsWrapper", kwargs={})
# These say how a task is run on one machine, so they do not make two results incomparable.
EXECUTION_FIELDS = ("directory", "single_instance", "eval_env_count")
# A record omits these at their defaults. Comparisons are found by a digest of their records, which must not change.
OPTIONAL_FIELDS = ("wrappers", "is_registered", "has_mission", *EXECUTION_FIELDS)


@dataclass(frozen=True)
class BenchmarkSpec:
    """An environment and the protocol by which agents are measured in it."""

    id: str
    """A Gymnasium id, `module:id`, or `module:callable`."""
    steps: int = 10_000
    """The training budget of every agent that is not a baseline."""
    baseline_steps: int = 102_400
    """The training budget of a baseline."""
    checkpoint_episodes: int = 20
    """Evaluation episodes at each checkpoint."""
    final_episodes: int = 50
    """Evaluation episodes after training."""
    test_kwargs: dict[str, Any] = field(default_factory=dict)
    """Further arguments of the evaluation environment."""
    threshold: float | None = None
    """The mean return that counts as success."""
    kwargs: dict[str, Any] = field(default_factory=dict)
    """Arguments of both the training and the evaluation environment."""
    early_stop_checkpoints: int | None = None
    """A baseline stops after this many consecutive checkpoints at the threshold. Stored as "hold"."""
    wrappers: list[WrapperSpec] = field(default_factory=list)
    """The innermost is first."""
    is_registered: bool = True
    """False for `module:callable`."""
    has_mission: bool = False
    """Whether the mission of a MiniGrid task varies. If it does not, agents observe the image alone."""
    directory: str | None = None
    """The working directory of the environment, for its module and its relative paths. Ignored if it is missing."""
    single_instance: bool = False
    """Whether only one instance can be open at a time. Training and evaluation then alternate in it."""
    eval_env_count: int = 32
    """The maximum number of instances in which evaluation episodes run in parallel."""

    @property
    def name(self) -> str:
        """The id without its module or this package's namespace. `module:callable` keeps its module."""
        return self.id.rpartition(":")[2].removeprefix(NAMESPACE_PREFIX) if self.is_registered else self.id

    @property
    def is_builtin(self) -> bool:
        """Whether this is one of the package's own environments, with no wrappers."""
        return self.id in ENV_IDS and not self.wrappers

    def make_env(self, **kwargs: Any) -> gym.Env:
        """Return a training environment. Within `pool_envs` it may be an instance that was used before."""
        kwargs = self.kwargs | kwargs
        key = repr((self.id, kwargs, self.wrappers, self.has_mission, self.directory))
        return acquire_env(key, partial(self._create_env, kwargs), self.single_instance)

    def _create_env(self, kwargs: dict[str, Any]) -> gym.Env:
        create_base_env = create_registered_env if self.is_registered else create_unregistered_env
        wrappers = self.wrappers
        if self.name.startswith("MiniGrid-") and not (wrappers or self.has_mission):
            wrappers = [MINIGRID_IMAGE_WRAPPER]
        with enter_directory(self.directory):
            env = apply_wrappers(create_base_env(self.id, kwargs), wrappers)
        if not self.is_builtin:
            env = CheckedEnv(env)
        if self.directory and is_other_directory(self.directory):
            env = WorkingDirectoryWrapper(env, self.directory)
        return env

    def make_eval_env(self, **kwargs: Any) -> gym.Env:
        """Return an evaluation environment."""
        return self.make_env(**self.test_kwargs | kwargs)

    def get_spaces(self) -> tuple[gym.Space, gym.Space]:
        """Return the observation and action spaces."""
        with self.make_env() as env:
            spaces = env.observation_space, env.action_space
        return spaces

    def to_record(self) -> dict[str, Any]:
        record = asdict(self)
        record["hold"] = record.pop("early_stop_checkpoints")
        defaults = asdict(BenchmarkSpec(self.id))
        for name in OPTIONAL_FIELDS:
            if record[name] == defaults[name]:
                del record[name]
        return record

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        fields = {**record}
        fields["early_stop_checkpoints"] = fields.pop("hold", None)
        return cls(**fields)


# Their thresholds are those that the environments register.
CORE_TASKS = {
    task.id: task
    for task in (
        # id, steps, baseline_steps, checkpoint_episodes, final_episodes, test_kwargs
        BenchmarkSpec(NAMESPACE_PREFIX + "PickAndBasket-v0", 8_000, 184_320, 20, 30),
        BenchmarkSpec(NAMESPACE_PREFIX + "Pursuit-v0", 3_000, 92_160, 10, 30),
        BenchmarkSpec(NAMESPACE_PREFIX + "TextParrot-v0", 1_500, 131_072, 100, 200, {"split": "test"}),
        BenchmarkSpec(NAMESPACE_PREFIX + "FoveaShapes-v0", 40_000, 131_072, 300, 1_000),
    )
}
# Gymnasium registers no threshold for some of these, and for Taxi one above the optimal mean return.
EXTERNAL_TASKS = {
    env_id: BenchmarkSpec(env_id, steps, 200_000, checkpoint_episodes, final_episodes, threshold=threshold)
    for env_id, steps, threshold, checkpoint_episodes, final_episodes in (
        ("CartPole-v1", 3_000, 475.0, 10, 20),
        ("MountainCar-v0", 4_000, -110.0, 20, 30),
        ("Acrobot-v1", 5_000, -100.0, 20, 30),
        ("Pendulum-v1", 4_000, -200.0, 30, 50),
        ("Taxi-v4", 10_000, 7.0, 50, 100),
        ("CliffWalking-v1", 1_500, -13.0, 3, 3),
        ("FrozenLake-v1", 10_000, 0.68, 200, 500),
        ("popgym:popgym-RepeatPreviousEasy-v0", 1_000, 0.98, 20, 30),
        ("popgym:popgym-RepeatFirstEasy-v0", 3_000, 0.95, 20, 30),
        ("popgym:popgym-PositionOnlyCartPoleEasy-v0", 5_000, 0.9, 20, 30),
        ("minigrid:MiniGrid-Empty-Random-5x5-v0", 2_000, 0.93, 20, 50),
        ("minigrid:MiniGrid-DoorKey-5x5-v0", 5_000, 0.93, 20, 50),
    )
}
TASK_GROUPS = {"headline": CORE_TASKS, "outside": EXTERNAL_TASKS}
EVAL_STEP_LIMITS = {"CliffWalking-v1": 2_000}
"""The step at which evaluation cuts an episode, for the tasks above that have no time limit."""


def is_other_directory(directory: str | None) -> bool:
    """Return whether `directory` exists and is not the working directory."""
    return directory is not None and Path(directory).is_dir() and not Path.cwd().samefile(directory)


def enter_directory(directory: str | None) -> contextlib.AbstractContextManager[None]:
    if directory and is_other_directory(directory):
        return contextlib.chdir(directory)
    return contextlib.nullcontext()


def find_tasks(
    names: Sequence[str], kwargs: dict[str, Any] | None = None, **options: Any
) -> list[BenchmarkSpec]:
    """Return the tasks for ids and names of groups, without duplicates. `options` are those of `find_task`."""
    tasks = (
        find_task(env_id, kwargs, **options) for name in names for env_id in TASK_GROUPS.get(name, [name])
    )
    return list({task.name: task for task in tasks}.values())


def find_task(
    name: str,
    kwargs: dict[str, Any] | None = None,
    use_test_split: bool = True,
    *,
    wrappers: Sequence[WrapperSpec] = (),
    single_instance: bool = False,
    directory: str | None = None,
) -> BenchmarkSpec:
    """Return the task for a Gymnasium id, `module:id`, `module:callable`, or the short name of a known task.

    `kwargs` are arguments of the environment. Unless `use_test_split`, evaluation uses the training environment.
    Modules and relative paths are looked up in `directory`, by default the working directory.
    """
    with enter_directory(directory):
        task = replace(_resolve_name(name), wrappers=list(wrappers))
        has_user_module = ":" in task.id and task.id not in EXTERNAL_TASKS
        if has_user_module or wrappers or _contains_text(kwargs or {}):
            task = replace(task, directory=str(Path.cwd()))
    if single_instance and task.id not in ENV_IDS:
        task = replace(task, single_instance=True, eval_env_count=1)
    if not use_test_split:
        task = replace(task, test_kwargs={})
    if kwargs:
        task = _apply_kwargs(task, kwargs)
    if has_user_module or kwargs or wrappers:
        task = _probe_env(task, test_second_instance=has_user_module and not single_instance)
    return task


def _contains_text(value: Any) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    return any(map(_contains_text, value)) if isinstance(value, list) else isinstance(value, str)


def _resolve_name(name: str) -> BenchmarkSpec:
    name = next((task.id for task in EXTERNAL_TASKS.values() if task.name == name), name)
    bare_id = name.rpartition(":")[2]
    module = import_user_module(name) if ":" in name else None
    if bare_id not in gym.registry and callable(getattr(module, bare_id, None)):
        return BenchmarkSpec(name, is_registered=False)
    registered_id = bare_id if bare_id in gym.registry else NAMESPACE_PREFIX + bare_id
    if registered_id not in gym.registry:
        raise UsageError(f"There is no environment {name!r}. {_suggest_names(bare_id, module)}")
    # The id keeps its module for worker processes to import, unless the environment is built in.
    env_id = registered_id if registered_id in ENV_IDS else name
    if env_id in EXTERNAL_TASKS:
        return EXTERNAL_TASKS[env_id]
    task = CORE_TASKS.get(env_id, BenchmarkSpec(env_id))
    return replace(task, threshold=gym.spec(registered_id).reward_threshold)


def _apply_kwargs(task: BenchmarkSpec, kwargs: dict[str, Any]) -> BenchmarkSpec:
    """Return `task` with the user's `kwargs`, which take precedence over its `test_kwargs`."""
    test_kwargs = {key: value for key, value in task.test_kwargs.items() if key not in kwargs}
    if "words" in kwargs and test_kwargs:
        kwargs = {"split": "train", **kwargs}  # otherwise training would include the test words
    return replace(task, kwargs=kwargs, test_kwargs=test_kwargs)


def _probe_env(task: BenchmarkSpec, test_second_instance: bool) -> BenchmarkSpec:
    """Create the environment, to report invalid arguments now. Return `task` with what that shows about it."""
    try:
        # A built-in environment stays in the pool, so that later ones share the files that it has read.
        env = task.make_eval_env() if task.id in ENV_IDS else task._create_env(task.kwargs)
    except UsageError:
        raise
    except (TypeError, ValueError, KeyError, AssertionError) as error:
        wrappers = f" and the wrappers {task.wrappers}" if task.wrappers else ""
        raise UsageError(
            f"Cannot create {task.name} with the arguments {task.kwargs}{wrappers}: {error}"
        ) from error
    except Exception:  # not a usage error: each run will report it, and those of other tasks continue
        return task
    with env:
        if task.name.startswith("MiniGrid-"):
            mission_space = env.unwrapped.observation_space["mission"]  # type: ignore[index]
            task = replace(task, has_mission=bool(mission_space.ordered_placeholders))
        if test_second_instance:
            task = _probe_second_instance(task, env)
    return task


def _probe_second_instance(task: BenchmarkSpec, first_env: gym.Env) -> BenchmarkSpec:
    """Return `task` with the number of instances that it allows, and that are worth their construction time."""
    try:
        first_env.reset(seed=0)
    except UsageError:
        raise
    except Exception:  # each run will report it
        return task
    single_instance_task = replace(task, single_instance=True, eval_env_count=1)
    try:
        start_time = time.perf_counter()
        second_env = task._create_env(task.kwargs)
        construction_seconds = time.perf_counter() - start_time
        if second_env.unwrapped is first_env.unwrapped:
            return single_instance_task
        with second_env:
            second_env.reset(seed=0)
    except Exception:
        return single_instance_task
    return replace(task, eval_env_count=1) if construction_seconds > SLOW_CONSTRUCTION_SECONDS else task


def _suggest_names(unknown_id: str, module: object) -> str:
    names = [env_id.removeprefix(NAMESPACE_PREFIX) for env_id in gym.registry]
    names += [name for name in dir(module) if module and callable(getattr(module, name))]
    names_by_lowercase = {name.lower(): name for name in names}
    matches = difflib.get_close_matches(unknown_id.removeprefix(NAMESPACE_PREFIX).lower(), names_by_lowercase)
    if matches:
        return f"Did you mean {' or '.join(names_by_lowercase[match] for match in matches)}?"
    if module:
        return f"{module} neither defines nor registers {unknown_id!r}."
    return (
        "For a class of your own, write my_file:MyEnv. If another package registers the id, write package:id."
    )
