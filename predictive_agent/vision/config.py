"""The tuning constants of active vision."""

from typing import Annotated, NamedTuple

from predictive_agent._utils.config import Fraction, NonNegative, Positive, PositiveCount, Range


class VisionConfig(NamedTuple):
    """The `config` of `LookingOver`, `Gallery`, `Attention`, `Sketch`, `cells`, `features` and `loops`."""

    # Sketch
    uncertainty_exponent: Annotated[int, Range(0, 8)] = 3
    """A glimpse corrects each sample in proportion to this power of the side of the finest cell that saw it."""

    # Attention
    unseen_salience: NonNegative = 0.1
    """The salience of a position that was never in view, where white on black has 1."""

    growth_gain: NonNegative = 30.0
    """The gain on growing contrast. A far object is averaged over a wide cell, and must beat a foveated one."""

    growth_decay: Fraction = 0.9
    """The growth signal's decay factor per glimpse. A wide cell shows steady growth only intermittently."""

    half_salience_distance: Positive = 27.0
    """Pixels from the gaze at which salience is halved. Visiting near objects first shortens the path."""

    # Gallery
    view_radius_ratio: Positive = 2.4
    """Half a view's side, in root-mean-square radii of the figure. The default fits the far corners of an L."""

    tilt_step_degrees: Annotated[float, Range(0.1, 360)] = 10.0
    """The spacing of the tilts that are tried before a pose is optimised."""

    refined_template_count: PositiveCount = 4
    """How many of the most similar templates have their pose optimised."""

    initial_pose_step: Annotated[float, Range(1e-6, 1)] = 0.08
    """The first step size of the pose search, in halves of the view's side, or in radians."""

    pose_step_count: Annotated[int, Range(0, 30)] = 3
    """How many step sizes the pose search uses, each half the one before."""

    # LookingOver
    field_tile_radius: Annotated[int, Range(0, 200)] = 7
    """The 9-pixel tiles that the sketch covers on each side of the first glimpse's."""

    min_tile_intensity: Fraction = 0.05
    """The mean intensity above which a tile gets a glimpse. More saves glimpses, and misses tips of strokes."""

    pose_jitter: NonNegative = 0.03
    """The standard deviation of pose augmentation, in the units of `initial_pose_step`: about the pose error."""

    gamma_jitter: NonNegative = 0.8
    """The standard deviation of log gamma in intensity augmentation, which varies the weight of strokes."""

    # cells, features and loops
    foreground_threshold: Fraction = 0.5
    """The intensity above which a pixel is foreground."""

    stroke_inset: Annotated[float, Range(0.001, 0.5)] = 0.12
    """From the figure's edge to the middle of a stroke that runs along it, as a fraction of its size."""

    stroke_sample_count: Annotated[int, Range(2, 1_024)] = 12
    """The points sampled along each stroke."""

    darkest_sample_count: PositiveCount = 4
    """How many of a stroke's darkest samples are averaged. A line that only crosses other strokes has gaps."""

    min_stroke_intensity: Fraction = 0.4
    """A stroke is present if that average is above this."""


DEFAULT_CONFIG = VisionConfig()
