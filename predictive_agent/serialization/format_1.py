"""The migration of saved agents from format 1, which has float32 rows, action indices, and no masks."""

import itertools
import zipfile
from typing import Any

import numpy as np
from gymnasium import spaces

from predictive_agent._utils.arrays import FloatArray
from predictive_agent._utils.checks import check_integer
from predictive_agent.buffer.rows import (
    ACTION_COLUMN,
    INBORN_PRIORITY,
    MAX_TIMESTEP,
    METADATA_DTYPE,
    PINNED_PRIORITY,
    TIMESTEP_COLUMN,
    BufferView,
)
from predictive_agent.config import Config, Settings
from predictive_agent.learner import LearnerState
from predictive_agent.policy import IndexedDecision
from predictive_agent.rollout.actor import ActorState
from predictive_agent.rollout.episode_log import EPISODE_DTYPE
from predictive_agent.serialization.archives import check_condition
from predictive_agent.serialization.arrays import read_array
from predictive_agent.serialization.snapshot import MAX_SEED, AgentSnapshot, get_header_integer
from predictive_agent.serialization.spaces import build_space
from predictive_agent.spaces.actions import ActionDiscretizer, sample_levels
from predictive_agent.spaces.observations import ObservationEncoder

STORED_METADATA_DTYPE = np.dtype("<i4,<i4,<i8,<i8,<f4,u1,u1")  # the fields of METADATA_DTYPE


def get_format_1_actions(discretizer: ActionDiscretizer) -> FloatArray:
    """Return the flattened actions that format 1's indices stand for, in which every `Box` had a few even levels."""
    space = discretizer.space
    if not isinstance(space, spaces.Box):
        return discretizer.values
    level_count = 5 if space.low.size == 1 else 3 if space.low.size <= 6 else 2
    check_condition(space.low.size <= 10, f"format 1 has no actions of {space.low.size} components")
    bounds = zip(space.low.ravel().tolist(), space.high.ravel().tolist(), strict=True)
    return np.array(
        list(itertools.product(*(sample_levels(*pair, level_count, space.dtype) for pair in bounds)))
    )


def read_format_1(archive: zipfile.ZipFile, header: dict[str, Any]) -> AgentSnapshot:
    channel_names, action_names = (list(map(str, header[key])) for key in ("channel_names", "action_names"))
    encoder = ObservationEncoder(build_space(header["observation_space"]), channel_names)
    discretizer = ActionDiscretizer(build_space(header["action_space"]), action_names)
    old_actions = get_format_1_actions(discretizer)
    new_indices = discretizer.find_indices(old_actions)
    settings = Settings(**header["settings"])

    row_count = get_header_integer(header, "rows", high=settings.capacity)
    values = read_array(
        archive, "values", "<f4", row_count, encoder.channel_count + 2, result_dtype=np.float64
    )
    metadata = read_array(archive, "steps", STORED_METADATA_DTYPE, row_count, result_dtype=METADATA_DTYPE)
    priorities = metadata["retention_priority"]
    priorities[priorities == PINNED_PRIORITY] = INBORN_PRIORITY  # format 1 does not tell them apart
    is_valid = np.isin(values[:, ACTION_COLUMN], np.arange(-1, len(old_actions)))
    check_condition(is_valid.all(), f"row {np.flatnonzero(~is_valid)[:1].sum()} has an invalid action")
    old_indices = values[:, ACTION_COLUMN].astype(np.int64)
    has_action = old_indices >= 0
    values[:, ACTION_COLUMN] = np.where(has_action, new_indices[old_indices], -1)
    values[:, TIMESTEP_COLUMN] = metadata["episode_step"].clip(0, MAX_TIMESTEP)

    def convert_action(index: Any) -> int:
        return int(
            new_indices[check_integer("an action of header['verdict']", index, 0, len(old_actions) - 1)]
        )

    decision = None
    if header["verdict"] is not None:
        default, default_q, candidate, is_greedy, candidate_q, action = header["verdict"]
        decision = IndexedDecision(
            convert_action(default),
            default_q,
            convert_action(candidate),
            bool(is_greedy),
            candidate_q,
            convert_action(action),
        )
    learner = LearnerState(
        rows=BufferView(values, metadata),
        action_values=np.where(has_action[:, None], old_actions[old_indices], 0),
        capacity=settings.capacity,
        evicted_row_count=get_header_integer(header, "forgotten"),
        episode_count=get_header_integer(header, "episodes"),
        step_count=get_header_integer(header, "steps"),
        refit_row_count=get_header_integer(header, "reviewed"),
        warm_start_features=[(channel, lag) for channel, lag in header["inherited"]],
        fit_arrays={},
    )
    open_row_id = get_header_integer(header, "row", low=-1)
    open_episodes = metadata["episode"][np.arange(row_count) == open_row_id - learner.evicted_row_count]
    open_return = float(metadata["reward"][np.isin(metadata["episode"], open_episodes)].sum())
    actor = ActorState(get_header_integer(header, "draws"), open_row_id, decision, open_return)
    seed = get_header_integer(header, "seed", high=MAX_SEED)
    return AgentSnapshot(
        encoder,
        discretizer,
        settings,
        Config(),
        seed,
        bool(header["diary"]),
        False,
        learner,
        actor,
        np.zeros(0, EPISODE_DTYPE),
    )
