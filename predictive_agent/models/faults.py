"""Sensor faults: outliers that neither last nor follow from the state, and so are no part of the dynamics."""

import numpy as np

from predictive_agent._utils.arrays import BoolArray, IntArray, RecordArray
from predictive_agent._utils.repeats import find_previous_occurrences
from predictive_agent.buffer.rows import BufferView, TransitionBatch
from predictive_agent.features.candidates import find_outlier_values
from predictive_agent.features.extraction import hash_states


def find_faulty_features(
    rows: BufferView, batch: TransitionBatch, features: RecordArray, max_rate: float
) -> RecordArray:
    """Return those `features` at lag 0 whose outliers are sensor faults.

    At most `max_rate` of their outliers last another step, or come again when the state and action do.
    """
    features = features[features["lag"] == 0]
    may_have_outliers = (
        ~features["is_discrete"]
        | (features["low"] == features["min_level"])
        | (features["high"] == features["max_level"])
    )
    is_faulty = np.zeros(len(features), bool)
    repeats = None
    for index in np.flatnonzero(may_have_outliers):
        is_outlier = find_outlier_values(features[index], rows.values[:, features["channel"][index]])
        starts_at_outlier, ends_at_outlier = is_outlier[batch.rows], is_outlier[batch.next_rows]
        if (
            not is_outlier.any()
            or (starts_at_outlier & ends_at_outlier).sum() > max_rate * starts_at_outlier.sum()
        ):
            continue
        if repeats is None:
            repeats = find_previous_occurrences(hash_states(rows, batch.rows, features) + batch.actions)
        is_retry = (repeats >= 0) & ends_at_outlier[repeats]
        is_faulty[index] = (is_retry & ends_at_outlier).sum() <= max_rate * is_retry.sum()
    return features[is_faulty]


def find_fault_free(rows: BufferView, next_rows: IntArray, faulty_features: RecordArray) -> BoolArray:
    """Return which of `next_rows` have no sensor fault, and follow a row without one or begin an episode."""
    previous_rows = rows.metadata["previous_row"][next_rows]
    is_fault_free = np.ones(len(next_rows), bool)
    for feature in faulty_features:
        for indices in (next_rows, np.where(previous_rows < 0, next_rows, previous_rows)):
            is_fault_free &= ~find_outlier_values(feature, rows.values[indices, feature["channel"]])
    return is_fault_free
