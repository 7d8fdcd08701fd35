"""The base of the classification tasks: an eye that moves, rotates and zooms, and an answer that terminates."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from predictive_agent._utils import checks
from predictive_agent._utils.arrays import Array, FloatArray, Record
from predictive_agent.envs.base import chance
from predictive_agent.envs.base.geometry import DIRECTIONS
from predictive_agent.envs.base.rules import constants, rule, state_dtype
from predictive_agent.envs.base.task import Policy, Task, bind_keys
from predictive_agent.envs.fovea import retina
from predictive_agent.envs.fovea.retina import Vector, rotate_vector
from predictive_agent.envs.rendering import canvas

# The actions are the gaze shifts, two rotations, one answer for each label and, with `zoom`, zoom in and out.
STRIDES = (3, 9)
GAZE_SHIFTS = np.array(  # shape (8, 2), in the eye's frame
    [(x * stride, y * stride) for stride in STRIDES for x, y in DIRECTIONS.values()], np.float64
)
TURN_LEFT, TURN_RIGHT, FIRST_ANSWER = range(len(GAZE_SHIFTS), len(GAZE_SHIFTS) + 3)
GAZE_ACTION_NAMES = (
    *(f"{name} {stride}" for stride in STRIDES for name in DIRECTIONS),
    "turn left",
    "turn right",
)
ROTATION_COUNT = 24  # in a full circle
ZOOM_FACTOR = 2 ** (1 / 3)
MAX_ZOOM_LEVEL = 3
STEP_COST = 0.01
NO_ANSWER = -1


def create_state_dtype(**fields: Any) -> np.dtype:
    """Return the state dtype of an `EyeTask`: the eye and the figure's pose, then the task's `fields`."""
    return state_dtype(
        is_success=np.bool_,
        label=np.int16,  # the figure's class
        answer=np.int16,  # the label that the agent gave, or NO_ANSWER
        rotation_index=np.int16,  # of the eye, in [0, ROTATION_COUNT)
        zoom_level=np.int16,  # the magnification is ZOOM_FACTOR ** zoom_level
        x=np.float64,  # of the figure's center, in pixels from the initial gaze
        y=np.float64,
        tilt=np.float64,  # of the figure, in radians
        gaze_x=np.float64,
        gaze_y=np.float64,
        **fields,
    )


@rule
def reset_poses(state: Record, options: Record) -> None:
    """Sample the figure's pose, and return the eye to its initial pose."""
    state.tilt = chance.uniform(state, -options.max_tilt, options.max_tilt)
    state.x = chance.uniform(state, -options.max_offset, options.max_offset)
    state.y = chance.uniform(state, -options.max_offset, options.max_offset)
    state.gaze_x, state.gaze_y = 0.0, 0.0
    state.rotation_index = 0
    state.zoom_level = 0
    state.answer = NO_ANSWER
    state.is_success = False


@rule
def compute_eye_axis(state: Record) -> Vector:
    """Return one pixel along the eye's x axis, in the scene's coordinates."""
    pixel_size = ZOOM_FACTOR ** (-1.0 * state.zoom_level)
    angle = state.rotation_index * (2 * math.pi / ROTATION_COUNT)
    return pixel_size * math.cos(angle), pixel_size * math.sin(angle)


@rule
def transform_to_eye_frame(x: float, y: float, eye_axis: Vector) -> Vector:
    """Convert a vector from the scene's coordinates to the eye's."""
    squared_norm = eye_axis[0] ** 2 + eye_axis[1] ** 2
    return rotate_vector(x, y, eye_axis[0] / squared_norm, -eye_axis[1] / squared_norm)


@rule
def locate_figure(state: Record, eye_axis: Vector) -> Vector:
    """Return the figure's center in the eye's frame."""
    return transform_to_eye_frame(state.x - state.gaze_x, state.y - state.gaze_y, eye_axis)


@rule
def advance(state: Record, options: Record, table: Array, action: int) -> tuple[float, bool]:
    """Shift, rotate or zoom the eye, or answer."""
    zoom_in_action = FIRST_ANSWER + options.label_count
    if action < TURN_LEFT:
        cos, sin = compute_eye_axis(state)
        dx, dy = rotate_vector(GAZE_SHIFTS[action, 0], GAZE_SHIFTS[action, 1], cos, sin)
        state.gaze_x += dx
        state.gaze_y += dy
    elif action < FIRST_ANSWER:
        turn = 1 if action == TURN_RIGHT else -1
        state.rotation_index = (state.rotation_index + turn) % ROTATION_COUNT
    elif action < zoom_in_action:
        state.answer = action - FIRST_ANSWER
        state.is_success = state.answer == state.label
        reward = 1.0 if state.is_success else -1.0
        return reward, True
    else:
        zoom_change = 1 if action == zoom_in_action else -1
        state.zoom_level = min(max(state.zoom_level + zoom_change, -MAX_ZOOM_LEVEL), MAX_ZOOM_LEVEL)
    return -STEP_COST, False


class EyeTask(Task):
    """Classify a figure from a sequence of glimpses. A subclass supplies the figure and `draw_figure`.

    `answer_names` has one entry for each label. `max_figure_width` is in pixels, and sets the extent of the
    rendered scene. `figure_options` are added to `options`. The keyword arguments are those of `FoveaShapes`.
    """

    info_fields = ("is_success",)
    render_fps = 3

    def __init__(
        self,
        answer_names: Sequence[str],
        max_figure_width: float,
        figure_options: dict[str, float],
        *,
        tilt: float,
        offset: float = 15,
        levels: int = 2,
        colour: bool = False,
        zoom: bool = False,
    ) -> None:
        self.level_count = checks.check_integer("levels", levels, 2, 256)
        self.use_color = checks.check_bool("colour", colour)
        self.channel_names = retina.CELL_NAMES
        if self.use_color:
            if levels != 2:
                raise ValueError(
                    f"colour=True always gives 256 levels of each RGB channel: omit levels={levels}"
                )
            self.level_count = 256
            self.channel_names = [
                f"{cell} {channel}" for cell in retina.CELL_NAMES for channel in ("red", "green", "blue")
            ]
        max_offset = checks.check_number("offset", offset, 0, 100)
        self.options = constants(
            max_offset=max_offset,
            max_tilt=math.radians(checks.check_number("tilt", tilt, 0, 180)),
            label_count=len(answer_names),
            level_count=self.level_count,
            use_color=self.use_color,
            **figure_options,
        )
        self.scene_extent = max(1.5 * retina.WIDTH, 2 * max_offset + max_figure_width)
        if self.level_count == 2:
            self.observation_space = spaces.MultiBinary(len(self.channel_names))
        else:
            self.observation_space = spaces.Box(0, self.level_count - 1, (len(self.channel_names),), np.uint8)
        self.action_names = [*GAZE_ACTION_NAMES, *answer_names]
        self.keys = bind_keys("adwsjlikqe" + "1234567890"[: len(answer_names)])
        if checks.check_bool("zoom", zoom):
            self.keys |= {"=": len(self.action_names), "-": len(self.action_names) + 1}
            self.action_names += ["zoom in", "zoom out"]
        self.action_space = spaces.Discrete(len(self.action_names))

    def reference(self, state: Record) -> Policy:
        """Shift the gaze to the figure's center, then answer. Center and label are read from the state."""

        def select_action(observation: Array) -> int:
            center = locate_figure(state, compute_eye_axis(state))
            if max(abs(center[0]), abs(center[1])) <= STRIDES[0]:
                return FIRST_ANSWER + int(state.label)
            return int(np.linalg.norm(GAZE_SHIFTS - center, axis=1).argmin())

        return select_action

    @abstractmethod
    def draw_figure(self, panel: canvas.Panel, state: Record, center: FloatArray) -> None:
        """Draw the figure at `center`, which is (x, y) in the panel's coordinates."""

    def draw_observation(self, observation: Array) -> canvas.Panel:
        return retina.draw_activations(observation, self.level_count)

    def draw(self, state: Record, observation: Array) -> canvas.Canvas:
        panel = canvas.Panel(self.scene_extent)
        origin = self.scene_extent / 2
        self.draw_figure(panel, state, np.array([state.x, state.y]) + origin)
        gaze = np.array([state.gaze_x, state.gaze_y]) + origin
        retina.draw_cell_outlines(panel, gaze, compute_eye_axis(state))
        caption = "looking"
        if state.answer != NO_ANSWER:
            result = "right" if state.is_success else "wrong"
            caption = f"{self.action_names[FIRST_ANSWER + state.answer]}: {result}"
        return canvas.Canvas(caption, panel, self.draw_observation(observation))
