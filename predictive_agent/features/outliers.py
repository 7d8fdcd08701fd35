"""Robust ranges: a sentinel or a wild value must not set the scale of a channel or of the reward."""

import numpy as np

from predictive_agent._utils.arrays import FloatArray, RecordArray
from predictive_agent.buffer.rows import INBORN_PRIORITY
from predictive_agent.config.features import OutlierConfig

ROUNDING_TOLERANCE = 1e-13  # relative; closer float64 values may differ only by accumulated rounding
MAX_ROUNDING_FRACTION = 1e-6  # of the range, or of 1: a larger difference is real, however large the offset
MAX_REWARD_OUTLIER_COUNT = 8
MIN_REWARD_COUNT = 5  # to call one of them an outlier


def find_distinct_values(values: FloatArray) -> FloatArray:
    """Return the sorted distinct values, with those that differ only by rounding errors merged."""
    distinct = np.unique(values)
    magnitudes = np.abs(distinct)
    tolerances = ROUNDING_TOLERANCE * np.maximum(magnitudes, magnitudes[len(distinct) // 2])
    tolerances = np.minimum(tolerances, MAX_ROUNDING_FRACTION * min(distinct[-1] - distinct[0], 1))
    return distinct[np.diff(distinct, prepend=-np.inf) > tolerances]


def select_recurring_values(values: FloatArray, config: OutlierConfig) -> FloatArray:
    """Return `values` without those that occur once, if they are few enough to be outliers; and else all."""
    _, indices, counts = np.unique(values, return_inverse=True, return_counts=True)
    is_recurring = counts[indices] > 1
    return values[is_recurring] if is_recurring.mean() >= 1 - config.max_outlier_fraction else values


def find_inlier_range(values: FloatArray, config: OutlierConfig) -> tuple[float, float]:
    """Return the range of `values`, of shape (count,), without its outliers.

    It starts from the shortest interval that holds half the distinct values, and grows outwards up to a wide gap.
    A long tail without gaps is kept, since a good policy makes the ordinary extremes rare too.
    """
    minimum, maximum = float(values.min()), float(values.max())
    sample = values[:: len(values) // config.sample_size + 1]
    recurring = select_recurring_values(sample, config)
    if len(recurring) < len(sample):
        # On a discrete channel, wild values may outnumber the distinct ordinary ones.
        low, high = find_inlier_range(recurring, config)
        reach = config.min_gap_ratio * (high - low)
        other_values = sample[~np.isin(sample, recurring)]
        if low < high and ((other_values < low - reach) | (other_values > high + reach)).mean() > 0.5:
            return low, high
    sample = find_distinct_values(np.append(sample, [minimum, maximum]))
    if len(sample) < 3:
        return minimum, maximum
    span = max((len(sample) - 1) // 2, 1)
    start = int((sample[span:] - sample[:-span]).argmin())
    low, high = float(sample[start]), float(sample[start + span])
    while low > minimum or high < maximum:
        reach = config.min_gap_ratio * (high - low)
        if low - reach <= minimum and maximum <= high + reach:
            low, high = minimum, maximum
            break
        reached = values[(values >= low - reach) & (values <= high + reach)]
        if (reached.min(), reached.max()) == (low, high):
            break
        low, high = float(reached.min()), float(reached.max())

    # Frequent wild values fill the gap, but still dwarf the central spread.
    tail_count = int(config.tail_fraction * len(sample))
    central_low, central_high = float(sample[tail_count]), float(sample[-1 - tail_count])
    if high - low > config.max_spread_ratio * (central_high - central_low):
        reach = config.min_gap_ratio * (central_high - central_low)
        reached = values[(values >= central_low - reach) & (values <= central_high + reach)]
        low, high = float(reached.min()), float(reached.max())

    if low > minimum and not _is_sentinel_or_rare(values[values < low], len(values), config):
        low = minimum
    if high < maximum and not _is_sentinel_or_rare(values[values > high], len(values), config):
        high = maximum
    return low, high


def _is_sentinel_or_rare(outliers: FloatArray, value_count: int, config: OutlierConfig) -> bool:
    return outliers.min() == outliers.max() or len(outliers) <= config.max_outlier_fraction * value_count


def get_reward_scale(min_reward: float, max_reward: float) -> float:
    return max_reward - min_reward or abs(max_reward)


def find_inlier_reward_range(rewards: FloatArray, config: OutlierConfig) -> tuple[float, float]:
    """Return the range of `rewards`, without those that have occurred once, far outside the rest."""
    ordered = np.sort(rewards).astype(np.float64)
    for _ in range(MAX_REWARD_OUTLIER_COUNT):
        if len(ordered) < MIN_REWARD_COUNT:
            break
        top_gap, bottom_gap = ordered[-1] - ordered[-2], ordered[1] - ordered[0]
        rest = ordered[:-1] if top_gap >= bottom_gap else ordered[1:]
        # The opposite extreme may be an outlier too, or may be all that gives the rest a scale.
        scale = get_reward_scale(ordered[1], ordered[-2]) or get_reward_scale(rest[0], rest[-1])
        if not 0 < config.min_reward_gap_ratio * scale < max(top_gap, bottom_gap):
            break
        ordered = rest
    return float(ordered[0]), float(ordered[-1])


def clip_outlier_rewards(metadata: RecordArray, discount: float, config: OutlierConfig) -> FloatArray:
    """Return the rewards of the transitions with this `metadata`, oldest first, with each outlier clipped.

    A terminal one keeps enough to outweigh an episode of ordinary rewards. Any other is replaced by the median once
    it has long failed to recur, or the planner would exploit it in a cycle. Those of inborn episodes are exact.
    """
    rewards = metadata["reward"]
    low, high = find_inlier_reward_range(rewards, config)
    outliers = np.flatnonzero(
        ((rewards < low) | (rewards > high)) & (metadata["retention_priority"] != INBORN_PRIORITY)
    )
    if not len(outliers):
        return rewards
    is_terminal = metadata["terminated"][outliers]
    positions = (outliers + 1) / len(rewards)
    horizon = min(1 / (1 - discount), metadata["episode_step"].max())
    terminal_scale = horizon * max(high - low, abs(low), abs(high))
    margins = config.reward_clip_ratio * np.where(
        is_terminal, terminal_scale, positions * get_reward_scale(low, high)
    )
    is_dropped = (positions < config.max_spurious_position) & ~is_terminal
    clipped = rewards.copy()
    clipped[outliers] = np.where(
        is_dropped, np.median(rewards), rewards[outliers].clip(low - margins, high + margins)
    )
    return clipped
