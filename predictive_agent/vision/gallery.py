"""Template matching under similarity transforms, with templates learned by leader clustering."""

import math
from typing import NamedTuple

import numpy as np

from predictive_agent._utils.arrays import Array, FloatArray
from predictive_agent._utils.checks import check_integer, check_number
from predictive_agent._utils.config import check_config
from predictive_agent.memory.saved_arrays import SavedArrays, check_saved_arrays
from predictive_agent.vision.config import DEFAULT_CONFIG, VisionConfig
from predictive_agent.vision.images import check_image
from predictive_agent.vision.inhibition import winner
from predictive_agent.vision.poses import (
    TILT,
    VIEW_SIZE,
    compute_cosine_similarity,
    estimate_upright_pose,
    optimize_pose,
    sample_view,
)

ROUNDING_TOLERANCE = 1e-9  # keeps a tilt of exactly `max_tilt` within the limit


class TemplateMatch(NamedTuple):
    template_index: int | None  # None if no template overlaps the image's foreground
    similarity: float  # cosine
    pose: FloatArray  # shape (4,)


class Gallery:
    """A template matcher with up to `size` templates, learned without labels or rewards.

    A template is upright as it was first seen, and an image may be tilted by up to `tilt` degrees from it. While
    `learning`, an image whose similarity to every template is below `vigilance` becomes a new template, and any
    other is averaged into the template that it matched.
    """

    def __init__(
        self,
        tilt: float = 30,
        vigilance: float = 0.98,
        size: int = 32,
        *,
        config: VisionConfig = DEFAULT_CONFIG,
    ) -> None:
        self.max_tilt = math.radians(check_number("tilt", tilt, 0, 180))
        self.vigilance = check_number("vigilance", vigilance, 0, 1)
        self.size = check_integer("size", size, 1, 4_096)
        self.config = check_config("config", config, VisionConfig)
        self.templates = np.zeros((0, VIEW_SIZE, VIEW_SIZE))
        """Shape (template_count, VIEW_SIZE, VIEW_SIZE)."""
        self.counts = np.zeros(0, np.int64)
        """Shape (template_count,): the images averaged into each template."""
        self.learning = True

    def __len__(self) -> int:
        return len(self.templates)

    def match_image(self, image: Array) -> TemplateMatch:
        """Return the most similar template and its pose, by a coarse search over tilts and then a fine one."""
        image = check_image("image", image)
        upright_pose = estimate_upright_pose(image, self.config.view_radius_ratio)
        coarse_poses = self._create_tilted_poses(upright_pose)
        views = [sample_view(image, pose) for pose in coarse_poses]
        coarse_similarities = np.array(  # shape (template_count, pose_count)
            [[compute_cosine_similarity(view, template) for view in views] for template in self.templates]
        )
        ranking = sorted(range(len(self)), key=lambda index: -coarse_similarities[index].max())
        matches = []
        for index in ranking[: self.config.refined_template_count]:
            similarity, pose = optimize_pose(
                image,
                self.templates[index],
                coarse_poses[coarse_similarities[index].argmax()],
                self.max_tilt + ROUNDING_TOLERANCE,
                self.config.initial_pose_step,
                self.config.pose_step_count,
            )
            matches.append(TemplateMatch(index, similarity, pose))
        best_index = winner([match.similarity for match in matches]) if matches else None
        return TemplateMatch(None, 0.0, upright_pose) if best_index is None else matches[best_index]

    def _create_tilted_poses(self, upright_pose: FloatArray) -> FloatArray:
        """Return `upright_pose` at evenly spaced tilts, of shape (pose_count, 4)."""
        tilt_step = math.radians(self.config.tilt_step_degrees)
        max_step_count = int(self.max_tilt / tilt_step + ROUNDING_TOLERANCE)
        poses = np.tile(upright_pose, (2 * max_step_count + 1, 1))
        poses[:, TILT] = tilt_step * np.arange(-max_step_count, max_step_count + 1)
        return poses

    def match_and_update(self, image: Array) -> TemplateMatch:
        """Match `image` and, if `learning`, update the templates with it."""
        image = check_image("image", image)
        match = self.match_image(image)
        if not self.learning or not image.any():
            return match
        if match.template_index is not None and match.similarity >= self.vigilance:
            self.counts[match.template_index] += 1
            template = self.templates[match.template_index]
            template += (sample_view(image, match.pose) - template) / self.counts[match.template_index]
        elif len(self) < self.size:
            match = TemplateMatch(len(self), 1.0, estimate_upright_pose(image, self.config.view_radius_ratio))
            self.templates = np.concatenate([self.templates, sample_view(image, match.pose)[None]])
            self.counts = np.append(self.counts, 1)
        return match

    def arrays(self) -> dict[str, Array]:
        """Get the learned state, as copies."""
        return {"images": self.templates.copy(), "counts": self.counts.copy()}

    def restore(self, saved: SavedArrays) -> None:
        """Set the state to the `arrays` of a gallery that is no larger. Invalid ones change nothing."""
        template_count = min(np.size(saved.get("counts", ())), self.size)
        expected: SavedArrays = {
            "images": np.zeros((template_count, VIEW_SIZE, VIEW_SIZE)),
            "counts": np.zeros(template_count, np.int64),
        }
        arrays = check_saved_arrays(saved, expected)
        self.templates = arrays["images"].clip(0, 1)
        self.counts = arrays["counts"].clip(1)
