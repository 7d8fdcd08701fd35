"""`FoveaShapes` and `FoveaLetters`, which share the reference implementation of the eye."""

import cmath
import math

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from predictive_agent.envs.fovea.letters import parse_contours

SHAPES_ID = "PredictiveAgent/FoveaShapes-v0"
CELLS = [
    (complex(x, y) * side, side) for side in (1, 3, 9, 27) for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y
]
DIRECTIONS = {"left": -1, "right": 1, "up": -1j, "down": 1j}
INITIAL_POSE = (0, 1, 1)  # gaze, heading and magnification


def compute_area(polygon):
    return (
        abs(sum((a.conjugate() * b).imag for a, b in zip(polygon, polygon[1:] + polygon[:1], strict=True)))
        / 2
    )


def compute_reference_coverage(polygon, center, side):
    """Clip the polygon to the cell by the Sutherland-Hodgman algorithm, and return the covered fraction."""
    for normal in DIRECTIONS.values():
        clipped = []
        for a, b in zip(polygon, polygon[1:] + polygon[:1], strict=True):
            depth_a, depth_b = (side / 2 - ((point - center) / normal).real for point in (a, b))
            if depth_a >= 0:
                clipped.append(a)
            if depth_a * depth_b < 0:
                clipped.append(a + (b - a) * depth_a / (depth_a - depth_b))
        polygon = clipped
    return compute_area(polygon) / side**2


def get_vertices(state):
    angles = state.first_vertex_angle + 2 * np.pi * np.arange(state.vertex_count) / state.vertex_count
    return [complex(state.x, state.y) + cmath.rect(state.radius, angle) for angle in angles]


def move_eye_reference(name, gaze, heading, zoom):
    """Return the eye's pose after the action `name`. Points and directions are complex numbers."""
    verb, detail = name.split()
    if verb == "turn":
        return gaze, heading * cmath.rect(1, math.radians(15 if detail == "right" else -15)), zoom
    if verb == "zoom":
        return gaze, heading, min(max(zoom * 2 ** (1 / 3 if detail == "in" else -1 / 3), 0.5), 2)
    return gaze + DIRECTIONS[verb] * int(detail) * heading / zoom, heading, zoom


@pytest.mark.parametrize(
    "kwargs",
    [
        {},
        {"tilt": 0, "offset": 0},
        {"levels": 16},
        {"levels": 256, "zoom": True},
        {"colour": True},
        {"circles": True, "levels": 256},
    ],
    ids=str,
)
def test_the_kernel_matches_the_reference_implementation(make_env, kwargs):
    env = make_env("FoveaShapes", **kwargs)
    rng = np.random.default_rng(0)
    action_names = env.metadata["action_names"]
    state = env.unwrapped.states[0]
    gaze_actions = [action for action, name in enumerate(action_names) if " " in name]
    for episode in range(20):
        observation, _ = env.reset(seed=episode)
        vertices = get_vertices(state)
        gaze, heading, zoom = INITIAL_POSE
        for action in rng.choice(gaze_actions, 15):
            eye_vertices = [(vertex - gaze) * zoom / heading for vertex in vertices]
            coverage = np.array([compute_reference_coverage(eye_vertices, *cell) for cell in CELLS])
            if "colour" in kwargs:
                expected = (
                    np.outer(coverage, state.foreground_color)
                    + np.outer(1 - coverage, state.background_color)
                ).ravel()
            elif "levels" in kwargs:
                expected = coverage * (kwargs["levels"] - 1)
            else:
                expected = (coverage > 0.3).astype(float)
            assert np.abs(observation - expected).max() < 0.5001
            gaze, heading, zoom = move_eye_reference(action_names[action], gaze, heading, zoom)
            observation, reward, terminated, *_ = env.step(action)
            assert (reward, terminated) == (-0.01, False)
        answer = rng.choice(["triangle", "square"])
        is_correct = len(vertices) == {"triangle": 3, "square": 4}[answer]
        assert env.step(action_names.index(answer))[1:] == (
            1 if is_correct else -1,
            True,
            False,
            {"is_success": is_correct},
        )


def test_both_classes_have_the_same_area_position_and_rotation_distributions():
    vector_env = gym.make_vec(SHAPES_ID, 4_000)
    vector_env.reset(seed=0)
    assert np.mean(vector_env.states["vertex_count"] == 3) == pytest.approx(0.5, abs=0.03)
    for vertex_count in (3, 4):
        states = vector_env.states[vector_env.states["vertex_count"] == vertex_count]
        for values, low, high in (
            ([compute_area(get_vertices(state)) for state in states], 14**2, 32**2),
            (states["x"], -15, 15),
            (states["y"], -15, 15),
            (states["first_vertex_angle"] % (2 * np.pi), 0, 2 * np.pi),
        ):
            assert low <= min(values) and max(values) <= high
            assert stats.kstest(values, stats.uniform(low, high - low).cdf).pvalue > 0.001


def test_easy_figures_rest_on_a_side_near_the_center(make_env):
    env = make_env("FoveaShapesEasy")
    for seed in range(20):
        env.reset(seed=seed)
        vertices = get_vertices(env.unwrapped.states[0])
        lowest = sorted(vertex.imag for vertex in vertices)[-2:]
        assert lowest[0] == pytest.approx(lowest[1])
        assert max(abs(np.mean(vertices).real), abs(np.mean(vertices).imag)) <= 3


def test_an_answer_on_the_last_step_terminates(make_env):
    env = make_env("FoveaShapes")
    env.reset(seed=0)
    assert not any(any(env.step(0)[2:4]) for _ in range(29))
    assert env.step(10)[2]


def test_pixel_noise_is_averaged_over_a_cell_and_resampled_on_each_step():
    vector_env = gym.make_vec(SHAPES_ID, 4_000, noise=0.2, levels=256, offset=0, widths=(100, 100))
    first, second = vector_env.reset(seed=0)[0], vector_env.step(np.full(4_000, 8))[0]
    # These rings are wholly inside the figure, so clipping leaves only the negative half of the noise.
    for ring, side in enumerate((1, 3, 9)):
        darkening = 1 - first[:, 8 * ring : 8 * ring + 8] / 255
        assert np.sqrt(2 * np.mean(darkening**2)) == pytest.approx(0.2 / side, rel=0.03)
    assert abs(np.corrcoef(first[:, 0], second[:, 0])[0, 1]) < 0.05


def test_letters_match_the_reference_implementation(make_env):
    env = make_env("FoveaLetters", levels=256, zoom=True)
    rng = np.random.default_rng(0)
    action_names = env.metadata["action_names"]
    state = env.unwrapped.states[0]
    observed_letters = set()
    for episode in range(40):
        observation, _ = env.reset(seed=episode)
        letter = "AEFHKLNOTZ"[state.label]
        gaze, heading, zoom = INITIAL_POSE
        center = complex(state.x, state.y)
        glyph_axis = cmath.rect(state.height, state.tilt)
        contours = [center + glyph_axis * (contour @ (1, 1j)) for contour in parse_contours(letter)]
        for action in rng.choice([*range(10), 20, 21], 4):
            outline, *holes = (list((contour - gaze) * zoom / heading) for contour in contours)
            coverage = [
                compute_reference_coverage(outline, *cell)
                - sum(compute_reference_coverage(hole, *cell) for hole in holes)
                for cell in CELLS
            ]
            assert np.abs(observation - 255 * np.array(coverage)).max() < 0.5001
            gaze, heading, zoom = move_eye_reference(action_names[action], gaze, heading, zoom)
            observation = env.step(action)[0]
        assert env.step(action_names.index(letter))[1:3] == (1, True)
        observed_letters.add(letter)
    assert len(observed_letters) == 10


@pytest.mark.parametrize(
    ("kwargs", "message"),
    [
        ({"levels": 1}, "levels must be"),
        ({"levels": 16, "colour": True}, "omit levels=16"),
        ({"offset": float("nan")}, "offset must be"),
        ({"tilt": 181}, "tilt must be"),
        ({"widths": 20}, "widths must be a list of 2"),
        ({"widths": (20, 10)}, r"widths\[1\] must be a number from 20"),
        ({"zoom": 2}, "zoom must be True or False"),
    ],
)
def test_invalid_arguments_are_named(make_env, kwargs, message):
    with pytest.raises(ValueError, match=message):
        make_env("FoveaShapes", **kwargs)


def test_letters_reject_colour(make_env):
    with pytest.raises(ValueError, match="no colour"):
        make_env("FoveaLetters", colour=True)
