"""`FoveaPictures`: classify a user's own images through the eye."""

import math
from typing import Any

import numpy as np

from predictive_agent._utils.arrays import FloatArray, IntArray, Record
from predictive_agent.envs.base import chance
from predictive_agent.envs.base.kernel import build_kernel
from predictive_agent.envs.base.rules import rule
from predictive_agent.envs.fovea import eye, retina
from predictive_agent.envs.fovea.dataset import Dataset
from predictive_agent.envs.rendering import canvas

# The table, `samples`, has shape (image_count, height * width * depth + 1): an image's bytes, then its label.


@rule
def _start(state: Record, options: Record, samples: IntArray) -> None:
    state.image_index = chance.below(state, len(samples))
    state.label = samples[state.image_index, -1]
    eye.reset_poses(state, options)


@rule
def _observe(state: Record, options: Record, samples: IntArray, out: IntArray) -> None:
    # Convert the gaze and the eye's x axis to the image's columns and rows.
    cos, sin = math.cos(state.tilt), -math.sin(state.tilt)
    dx, dy = retina.rotate_vector(state.gaze_x - state.x, state.gaze_y - state.y, cos, sin)
    gaze = dx + options.width / 2, dy + options.height / 2
    axis_x, axis_y = eye.compute_eye_axis(state)
    eye_axis = retina.rotate_vector(axis_x, axis_y, cos, sin)

    image = samples[state.image_index]
    image_shape = options.height, options.width, options.depth
    for cell in range(len(retina.CELLS)):
        rgb = retina.compute_mean_color(cell, gaze, eye_axis, image, image_shape)
        if options.use_color:
            for channel in range(3):
                out[3 * cell + channel] = retina.quantize_intensity(rgb[channel], options.level_count)
        else:
            out[cell] = retina.quantize_intensity((rgb[0] + rgb[1] + rgb[2]) / 3, options.level_count)


class FoveaPictures(eye.EyeTask):
    """`FoveaShapes` with `dataset`: the eye scans one of your own images, and the agent gives its label.

    ## Actions
    The ten gaze actions of `FoveaShapes`, then one answer for each label, in sorted order.

    ## Observation
    As in `FoveaShapes`, with a cell's mean intensity instead of its coverage. The image is padded with black.

    ## Reward
    +1 for the correct answer, which sets `info["is_success"]`, and -1 for a wrong one. Every other step costs
    0.01.

    ## Start
    A random image, upright, with its centre up to 15 pixels from the gaze on each axis.

    ## End
    Terminated by an answer, or truncated at 30 steps.

    ## Arguments
    - `dataset`: the path of an `.npz` file of up to 1 GiB uncompressed. `images` has the shape (count, height,
      width) or (count, height, width, 3), and holds integers from 0 to 255, floats from 0 to 1, or booleans.
      Integers that are all 0 or 1 are read as booleans. `labels` holds an integer or a string for each image,
      with 2 to 256 different values.
    - `tilt=0`, `offset=15`, `levels=2`, `colour=False`, `zoom=False`: as in `FoveaShapes`.
    """

    kernel = build_kernel(_start, eye.advance, _observe)
    state = eye.create_state_dtype(image_index=np.int64)

    def __init__(self, dataset: Dataset, tilt: float = 0, **kwargs: Any) -> None:
        height, width, depth = dataset.image_shape
        self._dataset = dataset  # referenced so that it stays shared
        self.table = dataset.samples
        figure_options: dict[str, float] = {"height": height, "width": width, "depth": depth}
        answer_names = [f"answer {name}" for name in dataset.label_names]
        super().__init__(answer_names, math.hypot(height, width), figure_options, tilt=tilt, **kwargs)

    def draw_figure(self, panel: canvas.Panel, state: Record, center: FloatArray) -> None:
        image = self.table[state.image_index, :-1].reshape(self._dataset.image_shape)
        rgb = np.broadcast_to(image, (*image.shape[:2], 3))
        panel.draw_image(center[0], center[1], rgb, state.tilt)
