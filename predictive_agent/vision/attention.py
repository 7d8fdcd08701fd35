"""Bottom-up attention: a salience map, winner-take-all selection, and inhibition of return."""

import numpy as np

from predictive_agent._utils.arrays import FloatArray
from predictive_agent._utils.checks import check_integer, check_number
from predictive_agent._utils.config import check_config
from predictive_agent.vision.config import DEFAULT_CONFIG, VisionConfig
from predictive_agent.vision.feedback import Feedback
from predictive_agent.vision.gaze import ESTIMATE, GazePosition
from predictive_agent.vision.images import apply_box_filter
from predictive_agent.vision.inhibition import winner
from predictive_agent.vision.sketch import SAMPLE_SPACING, UNSEEN_CELL_SIDE, Sketch


class Attention:
    """A scanner that goes to the most salient position: one whose contrast is high or growing.

    Contrast is measured from the background intensity `ground`. After `dwell` glimpses at rest, the position is
    a fixation, which is appended to `decisions` and inhibits all within `radius` pixels. The inhibition halves
    every `half_life` glimpses; with None there is none.
    """

    def __init__(
        self,
        width: int,
        height: int,
        half_life: float | None = 300,
        radius: float = 13,
        dwell: int = 2,
        ground: float = 0,
        *,
        config: VisionConfig = DEFAULT_CONFIG,
    ) -> None:
        self.config = check_config("config", config, VisionConfig)
        self.sketch = Sketch(width, height, config=self.config)
        self.ground = check_number("ground", ground, 0, 1)
        self.radius = check_number("radius", radius, SAMPLE_SPACING, 4_096)
        self.dwell = check_integer("dwell", dwell, 1, 10_000)
        self.feedback = None if half_life is None else Feedback(self.sketch.intensity.shape, half_life)
        self.reset()

    def reset(self) -> None:
        self.sketch.reset()
        self.decisions: list[GazePosition] = []
        self._contrasts_by_position: dict[GazePosition, FloatArray] = {}
        self._growth = np.zeros(self.sketch.intensity.shape)
        self._stationary_step_count = 0
        if self.feedback is not None:
            self.feedback.reset()

    def aim(self, place: GazePosition, cells: FloatArray) -> GazePosition:
        """Select the gaze target, as `Scanner.aim` describes."""
        self.sketch.add_glimpse(place, cells)
        self._update_growth(place, cells[:, ESTIMATE])
        distances = self.sketch.compute_distances(place)
        salience: FloatArray = self._compute_salience() / (1 + distances / self.config.half_salience_distance)
        if self.feedback is not None:
            salience = self.feedback.step(salience)
        sample_index = winner(salience)
        target = place if sample_index is None else self.sketch.get_position(sample_index)
        if sample_index is None or target != place:
            self._stationary_step_count = 0
            return target
        self._stationary_step_count += 1
        if self._stationary_step_count % self.dwell == 0:
            self.decisions.append(place)
            if self.feedback is not None:
                self.feedback.hold(distances <= self.radius)
        return target

    def _update_growth(self, position: GazePosition, cell_intensities: FloatArray) -> None:
        contrasts = np.abs(cell_intensities - self.ground)
        # Only glimpses from one position are compared: from another, a static object falls in other cells.
        previous_contrasts = self._contrasts_by_position.get(position, contrasts)
        self._contrasts_by_position[position] = contrasts
        self._growth *= self.config.growth_decay
        for cell in np.flatnonzero(contrasts > previous_contrasts):
            self._growth[self.sketch.compute_cell_mask(position, int(cell))] = 1

    def _compute_salience(self) -> FloatArray:
        """Return the salience map, in the shape of the sketch."""
        is_seen = self.sketch.finest_cell_side < UNSEEN_CELL_SIDE
        contrast = np.where(is_seen, np.abs(self.sketch.intensity - self.ground), self.config.unseen_salience)
        return apply_box_filter(contrast * (1 + self.config.growth_gain * self._growth))
