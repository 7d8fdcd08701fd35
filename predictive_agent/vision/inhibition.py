"""Winner-take-all selection by lateral inhibition (a MAXNET with an adaptive weight)."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from predictive_agent._utils.arrays import FloatArray


def rivalry(strengths: ArrayLike) -> Iterator[FloatArray]:
    """Iterate lateral inhibition: yield the activities, scaled to a maximum of 1, until at most one is above 0.

    In each iteration a unit loses the sum of the others' activities, divided by the number of active units.
    """
    activities = np.asarray(strengths, np.float64)
    if activities.size == 0 or not np.isfinite(activities).all():
        raise ValueError(f"strengths must be one or more finite numbers, not {strengths!r}")
    while True:
        activities = activities.clip(0)
        active_count = np.count_nonzero(activities)
        if active_count > 0:
            activities = activities / activities.max()
        yield activities
        if active_count <= 1:
            return
        if (
            np.count_nonzero(activities == 1) == active_count
        ):  # a tie is a fixed point, so the first unit wins
            first_index = activities.argmax()
            activities = np.zeros(activities.shape)
            activities.flat[first_index] = 1
        else:
            activities = activities - (activities.sum() - activities) / active_count


def winner(strengths: ArrayLike) -> int | None:
    """Select the winner of lateral inhibition. Returns its flat index, or None if no strength is above 0."""
    *_, final_activities = rivalry(strengths)
    active_indices = np.flatnonzero(final_activities)
    return int(active_indices[0]) if len(active_indices) > 0 else None
