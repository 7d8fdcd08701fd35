"""`LookingOver` and its stages: the gallery and the descriptors."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import RecordEpisodeStatistics

from predictive_agent.envs import Fovea
from predictive_agent.vision import (
    FEATURE_NAMES,
    Gallery,
    LookingOver,
    Scene,
    VisionConfig,
    cells,
    features,
    loops,
)

LETTERS_ID = "PredictiveAgent/FoveaLetters-v0"
SHAPES_ID = "PredictiveAgent/FoveaShapes-v0"
UPRIGHT_KWARGS = {"tilt": 0, "offset": 0, "heights": (32, 32)}
LETTER_L = "#.. #.. ###"
LETTER_T = "### .#. .#."


def parse_figure(text):
    pixels = np.array([[character == "#" for character in row] for row in text.split()], float)
    return pixels.repeat(4, axis=0).repeat(4, axis=1)


def get_feature_names(figure):
    return {name for name, is_present in zip(FEATURE_NAMES, features(figure), strict=True) if is_present}


def collect_dataset(env, seeds):
    """Return the observation and the true label of each seed's figure."""
    pairs = [(env.reset(seed=seed)[0], int(env.unwrapped.states["label"][0])) for seed in seeds]
    return map(np.array, zip(*pairs, strict=True))


def test_strokes_are_named_by_their_endpoints():
    assert get_feature_names(parse_figure("##### ..#.. ..#.. ..#.. ..#..")) == {
        "top left to top centre",
        "top centre to top right",
        "top centre to centre",
        "centre to bottom centre",
    }


@pytest.mark.parametrize(
    ("text", "expected_names"),
    [
        ("##### #...# ##### #.... #....", {"upper loop"}),
        ("##### #...# ##### #...# #####", {"upper loop", "lower loop"}),
        (".###. #...# #...# #...# .###.", {"middle loop"}),
        ("##### #.... #.... #.... #####", set()),
    ],
)
def test_loops_are_detected_and_located(text, expected_names):
    figure = parse_figure(text)
    assert len(loops(figure)) == len(expected_names)
    assert {name for name in get_feature_names(figure) if "loop" in name} == expected_names


def test_cells_are_scale_invariant():
    figure = np.random.default_rng(0).integers(2, size=(7, 7))
    assert np.array_equal(cells(figure.repeat(3, 0).repeat(5, 1)), figure.ravel())


@pytest.mark.parametrize("describe", ["cells", "features"])
def test_descriptors_generalize_to_shifted_scaled_and_tilted_letters(describe):
    train_env = LookingOver(gym.make(LETTERS_ID, **UPRIGHT_KWARGS), describe=describe)
    train_observations, train_labels = collect_dataset(train_env, range(300))
    gallery = train_env.gallery
    assert len(gallery) == 10
    gallery.learning = False
    expected_templates = gallery.templates.copy()
    test_env = LookingOver(gym.make(LETTERS_ID), gallery, describe)
    test_observations, test_labels = collect_dataset(test_env, range(1_000, 1_100))
    weights = np.linalg.lstsq(train_observations.astype(float), np.eye(10)[train_labels])[0]
    assert np.mean((test_observations @ weights).argmax(axis=1) == test_labels) >= 0.9
    assert np.array_equal(gallery.templates, expected_templates)


def test_every_glimpse_counts_in_steps_and_reward():
    env = LookingOver(RecordEpisodeStatistics(gym.make(LETTERS_ID)))
    step_count = 0
    for seed in range(10):
        env.reset(seed=seed)
        _, reward, terminated, _, info = env.step(seed)
        step_count += info["episode"]["l"]
        assert terminated
        assert reward == pytest.approx(info["episode"]["r"])
        assert info["glances"] + 1 == info["episode"]["l"] > 5
    assert env.steps == step_count


def test_wrapper_uses_only_the_public_interface_and_is_deterministic():
    class OpaqueEnv(gym.Env):
        def __init__(self, env):
            self.observation_space = env.observation_space
            self.action_space = env.action_space
            self.metadata = env.metadata
            self.step = env.step
            self.reset_inner_env = env.reset

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            return self.reset_inner_env(seed=seed)

    opaque_env = LookingOver(OpaqueEnv(gym.make(LETTERS_ID)))
    env = LookingOver(gym.make(LETTERS_ID))
    for seed in range(5):
        assert np.array_equal(opaque_env.reset(seed=seed)[0], env.reset(seed=seed)[0])


def test_figure_missed_by_first_glimpse_is_found():
    env = LookingOver(gym.make(SHAPES_ID, widths=(10, 10), offset=22))
    seeds = [seed for seed in range(30) if not env.env.reset(seed=seed)[0].any()]
    assert len(seeds) > 5
    assert all(env.reset(seed=seed)[0].any() for seed in seeds)


def test_gallery_adds_no_template_when_image_is_blank_or_gallery_is_full():
    gallery = Gallery(size=1)
    assert gallery.match_and_update(np.zeros((9, 9))).template_index is None
    assert len(gallery) == 0
    for text in (LETTER_L, LETTER_T):
        assert gallery.match_and_update(parse_figure(text)).template_index == 0
    assert gallery.counts.tolist() == [1]


def test_gallery_restores_valid_arrays_and_rejects_invalid_ones(tmp_path):
    gallery = Gallery()
    for text in (LETTER_L, LETTER_T):
        gallery.match_and_update(parse_figure(text))
    np.savez(tmp_path / "gallery.npz", **gallery.arrays())
    loaded = Gallery()
    with np.load(tmp_path / "gallery.npz") as saved:
        loaded.restore(saved)
    with pytest.raises(ValueError, match="images"):
        loaded.restore(gallery.arrays() | {"images": np.zeros((2, 3, 3))})
    assert loaded.match_image(parse_figure(LETTER_T)).template_index == 1


def test_time_limit_that_leaves_no_step_for_the_answer_raises():
    with pytest.raises(RuntimeError, match="set glances to 4 or fewer"):
        LookingOver(gym.make(LETTERS_ID, max_episode_steps=5)).reset(seed=0)
    env = LookingOver(gym.make(LETTERS_ID, max_episode_steps=5), glances=4)
    assert env.reset(seed=0)[1]["glances"] == 4


def test_config_is_shared_between_wrapper_and_gallery():
    config = VisionConfig(field_tile_radius=3, foreground_threshold=1)
    for kwargs in ({"config": config}, {"gallery": Gallery(config=config)}):
        env = LookingOver(gym.make(LETTERS_ID), **kwargs)
        assert env.gallery.config == config
        assert env.sketch.intensity.shape == (21, 21)
        assert not env.reset(seed=0)[0].any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: LookingOver(Fovea(Scene())), "ends with an answer"),
        (lambda: LookingOver(gym.make(SHAPES_ID, colour=True)), "colour"),
        (lambda: LookingOver(gym.make(LETTERS_ID), describe="pixels"), "describe"),
        (lambda: LookingOver(gym.make(LETTERS_ID)).step(10), "outside the action space"),
        (lambda: Gallery(tilt=200), "tilt"),
        (lambda: Gallery(config=VisionConfig(tilt_step_degrees=0)), "config.tilt_step_degrees"),
        (lambda: Gallery().match_and_update(np.full((3, 3), np.nan)), "from 0 to 1"),
        (lambda: features(np.full((5, 5), 255)), "from 0 to 1"),
        (lambda: features(np.ones((5, 5)), config=VisionConfig(stroke_inset=0)), "config.stroke_inset"),
        (lambda: cells(np.zeros(5)), "2-D"),
    ],
)
def test_invalid_input_raises_value_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()
