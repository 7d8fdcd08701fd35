"""A glimpse mosaic: an image that is reconstructed from multi-resolution glimpses."""

import numpy as np

from predictive_agent._utils.arrays import BoolArray, FloatArray, IntArray
from predictive_agent._utils.checks import check_integer
from predictive_agent._utils.config import check_config
from predictive_agent._utils.jit import jit
from predictive_agent.envs.fovea import retina
from predictive_agent.vision.config import DEFAULT_CONFIG, VisionConfig
from predictive_agent.vision.gaze import ESTIMATE, LOWER_BOUND, UPPER_BOUND, GazePosition

SAMPLE_SPACING = (
    3  # pixels between samples: the eye's shortest shift, and the side of a cell of its second ring
)
UNSEEN_CELL_SIDE = retina.WIDTH // SAMPLE_SPACING
INNER_CELL_COUNT = 8  # the innermost ring is finer than a sample, so its cells are pooled into one patch

PATCHES = (
    np.vstack([(0, 0, SAMPLE_SPACING), retina.CELLS[INNER_CELL_COUNT:]]).astype(np.int64) // SAMPLE_SPACING
)
"""Shape (25, 3): the centre (x, y) and the side of each patch that a glimpse measures, in samples."""


@jit
def _fuse_patches(
    intensity: FloatArray,
    finest_cell_side: IntArray,
    gaze_row: int,
    gaze_column: int,
    patches: IntArray,
    measurements: FloatArray,
    uncertainty_exponent: int,
) -> None:
    """Back-project each patch's residual onto its samples, in proportion to their uncertainty.

    `measurements` has shape (patch_count, 3), with the columns of a glimpse.
    """
    for patch in range(len(patches)):
        side = patches[patch, 2]
        top = gaze_row + patches[patch, 1] - side // 2
        left = gaze_column + patches[patch, 0] - side // 2
        rows = range(max(top, 0), min(top + side, intensity.shape[0]))
        columns = range(max(left, 0), min(left + side, intensity.shape[1]))
        total_intensity = total_uncertainty = 0.0
        adds_resolution = False
        for row in rows:
            for column in columns:
                total_intensity += intensity[row, column]
                total_uncertainty += finest_cell_side[row, column] ** uncertainty_exponent
                adds_resolution |= finest_cell_side[row, column] > side
        mean = total_intensity / side**2
        if adds_resolution or side == 1:
            target_mean = measurements[patch, ESTIMATE]
        else:  # the patch was seen at this resolution before, so only a contradiction changes it
            target_mean = min(max(mean, measurements[patch, LOWER_BOUND]), measurements[patch, UPPER_BOUND])
        residual = (target_mean - mean) * side**2
        for row in rows:
            for column in columns:
                uncertainty = finest_cell_side[row, column] ** uncertainty_exponent
                correction = residual * uncertainty / total_uncertainty
                intensity[row, column] = min(max(intensity[row, column] + correction, 0.0), 1.0)
                finest_cell_side[row, column] = min(finest_cell_side[row, column], side)


def _compute_sample_coordinates(extent: int) -> FloatArray:
    sample_radius = extent // (2 * SAMPLE_SPACING)
    return SAMPLE_SPACING * np.arange(-sample_radius, sample_radius + 1.0)


class Sketch:
    """A glimpse mosaic of `width` by `height` pixels around the first glimpse, with a sample for every 3 pixels.

    `x` and `y` are the samples' coordinates, and the other arrays have shape (len(y), len(x)). `intensity` is from
    0 to 1, and `finest_cell_side` is the side, in samples, of the finest cell that has covered each sample.
    """

    def __init__(self, width: int, height: int, *, config: VisionConfig = DEFAULT_CONFIG) -> None:
        self.x = _compute_sample_coordinates(check_integer("width", width, 1, 4_096))
        self.y = _compute_sample_coordinates(check_integer("height", height, 1, 4_096))
        self.config = check_config("config", config, VisionConfig)
        self.reset()

    def reset(self) -> None:
        self.intensity = np.zeros((len(self.y), len(self.x)))
        self.finest_cell_side = np.full(self.intensity.shape, UNSEEN_CELL_SIDE)

    def add_glimpse(self, position: GazePosition, cells: FloatArray) -> None:
        """Fuse in the glimpse `cells`, as `Gaze.decode_glimpse` gives it, that was taken at `position`."""
        expected_shape = (len(retina.CELLS), 3)
        if np.shape(cells) != expected_shape:
            raise ValueError(f"cells must have shape {expected_shape}, not {np.shape(cells)}")
        measurements = np.vstack([cells[:INNER_CELL_COUNT].mean(axis=0), cells[INNER_CELL_COUNT:]])
        row = round((position[1] - self.y[0]) / SAMPLE_SPACING)
        column = round((position[0] - self.x[0]) / SAMPLE_SPACING)
        exponent = self.config.uncertainty_exponent
        _fuse_patches(self.intensity, self.finest_cell_side, row, column, PATCHES, measurements, exponent)

    def get_position(self, sample_index: int) -> GazePosition:
        """Return the position of the sample with this flat index."""
        row, column = divmod(sample_index, len(self.x))
        return float(self.x[column]), float(self.y[row])

    def compute_cell_mask(self, position: GazePosition, cell: int) -> BoolArray:
        """Return which samples one cell of a glimpse from `position` covers."""
        cell_x, cell_y, side = retina.CELLS[cell]
        half_side = max(side, SAMPLE_SPACING) / 2
        is_within_x = np.abs(self.x - position[0] - cell_x) < half_side
        is_within_y = np.abs(self.y[:, None] - position[1] - cell_y) < half_side
        return is_within_x & is_within_y

    def compute_distances(self, position: GazePosition) -> FloatArray:
        """Return each sample's distance from `position`, in pixels."""
        return np.hypot(self.x - position[0], self.y[:, None] - position[1])
