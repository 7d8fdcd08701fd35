"""A wrapper that scans a fovea task's figure and normalises its pose, so that the agent only has to classify it."""

from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from predictive_agent._utils.arrays import Array, FloatArray
from predictive_agent._utils.checks import check_choice, check_integer
from predictive_agent._utils.config import check_config
from predictive_agent.vision.config import DEFAULT_CONFIG, VisionConfig
from predictive_agent.vision.descriptors import CELL_NAMES, FEATURE_NAMES, cells, features
from predictive_agent.vision.gallery import Gallery, TemplateMatch
from predictive_agent.vision.gaze import Gaze, GazePosition
from predictive_agent.vision.images import apply_box_filter
from predictive_agent.vision.poses import POSE_SIZE, SCALE, TILT, sample_view
from predictive_agent.vision.sketch import SAMPLE_SPACING, Sketch

DESCRIPTORS = {"cells": (cells, CELL_NAMES), "features": (features, FEATURE_NAMES)}
TILE_SIZE = 9  # pixels that the eye sees at the sketch's full resolution, and its longest shift
TILE_CENTERS = slice(1, None, TILE_SIZE // SAMPLE_SPACING)  # along either axis of the sketch


class LookingOver(gym.Wrapper[Array, Any, Array, Any], gym.utils.RecordConstructorArgs):
    """Pose normalisation: the agent observes a fovea task's figure centred, at one size and upright.

    `reset` takes up to `glances` glimpses, each a step of the task, to build `sketch`, and finds the pose at
    which `gallery` matches it best. `figure` is the sketch at that pose, and the observation is its descriptor:
    `describe` is "cells" or "features". The actions are the task's answers, and an answer's reward includes the
    glimpses' rewards. `steps` counts all steps taken in the task. `config` defaults to the gallery's.
    """

    def __init__(
        self,
        env: gym.Env[Array, Any],
        gallery: Gallery | None = None,
        describe: str = "cells",
        glances: int = 29,
        *,
        config: VisionConfig | None = None,
    ) -> None:
        gym.utils.RecordConstructorArgs.__init__(
            self, gallery=gallery, describe=describe, glances=glances, config=config
        )
        gym.Wrapper.__init__(self, env)
        if config is None:
            config = DEFAULT_CONFIG if gallery is None else gallery.config
        self.config = check_config("config", config, VisionConfig)
        self.gaze = Gaze(env)
        if self.gaze.has_paired_actions or not self.gaze.answer_actions:
            raise ValueError(f"env must be a fovea task that ends with an answer, not {env}")
        if self.gaze.has_color:
            raise ValueError(f"env must show a light figure on black, but {env} has colour=True")
        self.gallery = Gallery(config=self.config) if gallery is None else gallery
        self._field_size = TILE_SIZE * (2 * self.config.field_tile_radius + 1)
        self.sketch = Sketch(self._field_size, self._field_size, config=self.config)
        self._compute_descriptor, channel_names = DESCRIPTORS[check_choice("describe", describe, DESCRIPTORS)]
        self.glances = check_integer("glances", glances, 0, 10_000)
        self.observation_space = spaces.MultiBinary(len(channel_names))
        self.action_space = spaces.Discrete(len(self.gaze.answer_actions))
        self.metadata = {
            **{key: value for key, value in env.metadata.items() if key != "keys"},
            "channel_names": list(channel_names),
            "action_names": [self.gaze.action_names[action] for action in self.gaze.answer_actions],
        }
        self.steps = 0
        self.figure: FloatArray = np.zeros((1, 1))
        self._observation: Array = np.zeros(len(channel_names), np.int8)
        self._pending_reward = 0.0
        self._info: dict[str, Any] = {}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self.gaze.reset()
        self.sketch.reset()
        self.sketch.add_glimpse(self.gaze.position, self.gaze.decode_glimpse(observation))
        self._pending_reward = 0.0
        glimpse_count = 0
        while glimpse_count < self.glances:
            action = self.gaze.move_towards(self._select_tile())
            if action is None:
                break
            observation, reward, terminated, truncated, info = self.env.step(action)
            self._pending_reward += float(reward)
            self.steps += 1
            glimpse_count += 1
            if terminated or truncated:
                raise RuntimeError(
                    f"the episode ended at glimpse {glimpse_count} with glances={self.glances}: "
                    f"set glances to {glimpse_count - 1} or fewer"
                )
            self.sketch.add_glimpse(self.gaze.position, self.gaze.decode_glimpse(observation))
        match = self.gallery.match_and_update(self.sketch.intensity)
        self.figure = self._extract_figure(match)
        self._observation = self._compute_descriptor(self.figure, config=self.config)
        self._info = {"glances": glimpse_count, "likeness": match.similarity}
        return self._observation.copy(), info | self._info

    def step(self, action: int) -> tuple[Array, SupportsFloat, bool, bool, dict[str, Any]]:
        if not self.action_space.contains(action):
            raise ValueError(f"Action {action!r} is outside the action space, {self.action_space}")
        _, reward, terminated, truncated, info = self.env.step(self.gaze.answer_actions[int(action)])
        total_reward = float(reward) + self._pending_reward
        self._pending_reward = 0.0
        self.steps += 1
        return self._observation.copy(), total_reward, terminated, truncated, info | self._info

    def _select_tile(self) -> GazePosition:
        """Return the centre of the best tile not yet seen at full resolution, or the gaze position if none is."""
        sketch = self.sketch
        x, y = self.gaze.position
        is_resolved = sketch.finest_cell_side == 1
        if sketch.intensity.any():
            # Foreground counts for the adjacent tile too, as a stroke may continue under a dark coarse cell.
            adjacent_intensity = apply_box_filter(np.where(is_resolved, sketch.intensity, 0.0))
            scores = apply_box_filter(np.maximum(sketch.intensity, adjacent_intensity))
        else:  # search outwards from the first glimpse
            scores = 1 / (1 + sketch.compute_distances((0, 0)) / self._field_size)
        tile_scores = scores[TILE_CENTERS, TILE_CENTERS]
        is_candidate = (tile_scores > self.config.min_tile_intensity) & ~is_resolved[
            TILE_CENTERS, TILE_CENTERS
        ]
        if not is_candidate.any():
            return x, y
        tile_x = sketch.x[TILE_CENTERS]
        tile_y = sketch.y[TILE_CENTERS]
        step_counts = (np.abs(tile_x - x) + np.abs(tile_y - y)[:, None]) / TILE_SIZE
        priorities = np.where(is_candidate, tile_scores - step_counts, -np.inf)
        row, column = np.unravel_index(priorities.argmax(), priorities.shape)
        return float(tile_x[column]), float(tile_y[row])

    def _extract_figure(self, match: TemplateMatch) -> FloatArray:
        """Return the sketch at the matched pose, cropped to the template's foreground."""
        pose = match.pose
        gamma = 1.0
        if self.gallery.learning:
            # Data augmentation: on identical figures, an agent would rely on cells that a small error flips.
            pose_noise = self.config.pose_jitter * self.np_random.standard_normal(POSE_SIZE)
            pose_noise[:TILT] *= pose[SCALE]
            pose = pose + pose_noise
            gamma = self.np_random.lognormal(sigma=self.config.gamma_jitter)
        view = sample_view(self.sketch.intensity, pose).clip(0, 1) ** gamma
        template = view if match.template_index is None else self.gallery.templates[match.template_index]
        rows, columns = np.nonzero(template >= self.config.foreground_threshold * template.max())
        return view[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
