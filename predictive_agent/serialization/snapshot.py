"""What a saved agent holds, whatever the file's format, and its validation.

Kernels do not check bounds, so a snapshot is validated in full before any of them reads it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from predictive_agent._utils.arrays import RecordArray
from predictive_agent._utils.checks import check_integer
from predictive_agent.buffer.rows import ACTION_COLUMN
from predictive_agent.config import Config, Settings
from predictive_agent.config.settings import MAX_CAPACITY, MIN_CAPACITY
from predictive_agent.learner import LearnerState
from predictive_agent.rollout.actor import ActorState
from predictive_agent.serialization.archives import check_condition
from predictive_agent.spaces.actions import ActionDiscretizer
from predictive_agent.spaces.observations import MAX_REWARD, ObservationEncoder

MAX_COUNTER = 2**62 - 1
MAX_SEED = 2**256
MAX_FEATURE_KEY = 2**16 - 1


class AgentSnapshot(NamedTuple):
    encoder: ObservationEncoder
    discretizer: ActionDiscretizer
    settings: Settings
    config: Config
    seed: int
    is_diary: bool
    background_refit: bool
    learner: LearnerState
    actor: ActorState
    episodes: RecordArray  # of EPISODE_DTYPE


def override_snapshot(
    snapshot: AgentSnapshot, settings: dict[str, Any], background_refit: bool | None
) -> AgentSnapshot:
    """Return `snapshot` with these `settings`, and with `background_refit` unless that is None.

    A change of any setting discards the stored fit.
    """
    new_settings = snapshot.settings.override(**settings)
    if new_settings != snapshot.settings:
        snapshot = snapshot._replace(settings=new_settings, learner=snapshot.learner._replace(fit_arrays={}))
    if "capacity" in settings:
        row_count = len(snapshot.learner.rows.values)
        if snapshot.settings.capacity < row_count:
            raise ValueError(
                f"capacity={snapshot.settings.capacity} is less than the {row_count:,} saved rows"
            )
        snapshot = snapshot._replace(learner=snapshot.learner._replace(capacity=snapshot.settings.capacity))
    return snapshot if background_refit is None else snapshot._replace(background_refit=background_refit)


def get_header_integer(header: dict[str, Any], key: str, low: int = 0, high: int = MAX_COUNTER) -> int:
    return check_integer(f"header[{key!r}]", header[key], low, high)


def check_snapshot(snapshot: AgentSnapshot) -> None:
    learner, actor = snapshot.learner, snapshot.actor
    first_row_id = learner.evicted_row_count
    row_count = len(learner.rows.values)
    check_integer("the capacity", learner.capacity, max(row_count, MIN_CAPACITY), MAX_CAPACITY)
    if learner.refit_row_count:
        check_integer(
            "the row count at the last refit",
            learner.refit_row_count,
            first_row_id + 1,
            first_row_id + row_count,
        )
    for channel, lag in learner.warm_start_features:
        check_integer("a warm-start feature's channel", channel, 0, MAX_FEATURE_KEY)
        check_integer("a warm-start feature's lag", lag, -1, MAX_FEATURE_KEY)
    if actor.open_row_id != -1:
        check_integer("the open row", actor.open_row_id, first_row_id, first_row_id + row_count - 1)
    numbers = [actor.open_return]
    if decision := actor.last_decision:
        numbers += [decision.default_q, decision.candidate_q]
    check_condition(
        all(map(math.isfinite, numbers)), f"the open return and the last Qs must be finite, not {numbers}"
    )
    _check_rows(snapshot)


def _check_rows(snapshot: AgentSnapshot) -> None:
    values, metadata, masks = snapshot.learner.rows
    snapshot.encoder.check_rows(values)
    indices = np.arange(len(values))
    previous_rows, first_rows = metadata["previous_row"], metadata["first_row"]
    has_action = values[:, ACTION_COLUMN] >= 0
    snapshot.discretizer.check_values(snapshot.learner.action_values[has_action])
    is_valid_by_field = {
        "reward": np.abs(metadata["reward"]) <= MAX_REWARD,
        "previous_row": (previous_rows >= -1) & (previous_rows < indices),
        "first_row": (first_rows >= -1) & (first_rows <= indices),
        "action": has_action | (previous_rows < 0),
        "episode_step": metadata["episode_step"] >= 0,
    }
    if masks.shape[1]:
        padding_bits = 0xFF >> (snapshot.discretizer.action_count % 8 or 8)
        is_valid_by_field["mask"] = masks[:, -1] & padding_bits == 0
    for field, is_valid in is_valid_by_field.items():
        if not is_valid.all():
            raise ValueError(f"row {is_valid.argmin()} has an invalid {field}")
