"""Ctrl-C leaves the forecaster consistent, at whichever line it arrives."""

import numpy as np
from gymnasium import spaces

from predictive_agent import Forecaster


def create_forecaster():
    return Forecaster(spaces.Discrete(3), templates=False)


def test_interrupted_forecaster_has_learned_from_every_buffered_row(iterate_interrupted):
    rows = np.arange(6) % 3
    uninterrupted = create_forecaster()
    uninterrupted.observe_many(rows)
    for forecaster in iterate_interrupted(
        create_forecaster, lambda subject: subject.observe_many(rows[:2]), "Forecaster._learn_chunk"
    ):
        forecaster.observe_many(rows[2:])
        assert forecaster.forecast().probabilities == uninterrupted.forecast().probabilities
