"""The table of environment ids. It names tasks by strings, so registration imports none of them."""

from typing import Any, NamedTuple

import gymnasium as gym

from predictive_agent._utils.namespace import NAMESPACE


class TaskSpec(NamedTuple):
    """One environment id. Variants of a task share its `task_path` and differ in `kwargs`."""

    name: str
    task_path: str  # `module:name` of the task's class or factory, relative to this package
    max_episode_steps: int | None
    reward_threshold: float
    kwargs: dict[str, Any]

    @property
    def id(self) -> str:
        return f"{NAMESPACE}/{self.name}-v0"

    @property
    def entry_point(self) -> str:
        """The absolute form of `task_path`, as `load_task` takes it."""
        return f"{__package__}.{self.task_path}"


_PICK_AND_BASKET = "manipulation.pick_and_basket:PickAndBasket"
_PURSUIT = "pursuit.curve:Pursuit"
_TEXT_PARROT = "speech.text_parrot:TextParrot"
_FOVEA_SHAPES = "fovea.shapes:create_shapes_task"
_HARD_SHAPES_KWARGS = {"circles": True, "widths": [10, 40], "noise": 0.2, "offset": 24}

TASK_SPECS = (
    TaskSpec("PickAndBasket", _PICK_AND_BASKET, 200, 8.6, {}),
    TaskSpec("PickAndBasketAbsolute", _PICK_AND_BASKET, 200, 8.6, {"view": "absolute"}),
    TaskSpec("PickAndBasketBearing", _PICK_AND_BASKET, 200, 8.6, {"view": "bearing"}),
    TaskSpec("Pursuit", _PURSUIT, 200, 175.0, {}),
    TaskSpec("PursuitNear", _PURSUIT, 200, 174.7, {"sight": 2}),
    TaskSpec("PursuitEvasive", "pursuit.evasive:PursuitEvasive", 200, 175.9, {}),
    TaskSpec("PursuitBearing", "pursuit.bearing:PursuitBearing", 200, 11.95, {}),
    TaskSpec("TextParrot", _TEXT_PARROT, None, 0.95, {}),
    TaskSpec("TextParrotBabble", _TEXT_PARROT, None, 0.9, {"babble": True}),
    TaskSpec("TextParrotDelayed", _TEXT_PARROT, None, 0.9, {"length": [2, 6], "pause": 3}),
    TaskSpec("TextDialogue", "speech.text_dialogue:TextDialogue", None, 0.9, {}),
    TaskSpec("VoiceParrot", "speech.voice_parrot:VoiceParrot", None, 0.91, {}),
    TaskSpec("FoveaShapes", _FOVEA_SHAPES, 30, 0.75, {}),
    TaskSpec("FoveaShapesEasy", _FOVEA_SHAPES, 30, 0.9, {"tilt": 0, "offset": 3}),
    TaskSpec("FoveaShapesHard", _FOVEA_SHAPES, 30, 0.6, _HARD_SHAPES_KWARGS),
    TaskSpec("FoveaLetters", "fovea.letters:FoveaLetters", 30, 0.6, {}),
    TaskSpec("PathTrace", "fovea.path_trace:PathTrace", 60, 0.85, {}),
    TaskSpec("BugWorld", "manipulation.bug_world:BugWorld", 200, 10.42, {}),
    TaskSpec("Melody", "probes.melody:Melody", 64, 58.4, {}),
    TaskSpec("Warning", "probes.warning:WarningTask", 200, -2.51, {}),
    TaskSpec("Looming", "probes.looming:Looming", 200, 14.15, {}),
    TaskSpec("Inference", "probes.inference:Inference", 10, 9.0, {}),
    TaskSpec("Wildcard", "probes.wildcard:Wildcard", 10, 9.0, {}),
    TaskSpec("Duet", "probes.duet:Duet", 20, 18.05, {}),
)
ENV_IDS = tuple(spec.id for spec in TASK_SPECS)


def register_envs() -> None:
    for spec in TASK_SPECS:
        gym.register(
            spec.id,
            entry_point=f"{__package__}.base.single_env:TaskEnv",
            vector_entry_point=f"{__package__}.base.vector_env:TaskVectorEnv",
            max_episode_steps=spec.max_episode_steps,
            reward_threshold=spec.reward_threshold,
            kwargs={"task": spec.entry_point, **spec.kwargs},
            # TaskEnv checks the order of calls itself, and each wrapper adds much to the time of a step.
            order_enforce=False,
            disable_env_checker=True,
        )
