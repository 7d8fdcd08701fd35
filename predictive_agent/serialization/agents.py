"""Saved agents, format 2: a zip file of JSON and raw arrays, without pickle. docs/saved-agents.md specifies it.

Actions are stored as values, so a file does not depend on how a later version indexes them.
"""

import json
import zipfile
from dataclasses import asdict
from typing import Any

import numpy as np

from predictive_agent._utils.checks import check_bool, check_choice
from predictive_agent._utils.config import apply_overrides, check_config, get_overrides
from predictive_agent.buffer.rows import (
    ACTION_COLUMN,
    MAX_TIMESTEP,
    METADATA_DTYPE,
    TIMESTEP_COLUMN,
    BufferView,
    get_mask_byte_count,
)
from predictive_agent.config import Config, Settings
from predictive_agent.config.settings import MAX_CAPACITY
from predictive_agent.learner import LearnerState
from predictive_agent.policy import IndexedDecision
from predictive_agent.rollout.actor import ActorState
from predictive_agent.rollout.episode_log import EPISODE_DTYPE
from predictive_agent.serialization.archives import File, check_condition, create_archive, open_archive
from predictive_agent.serialization.arrays import (
    NUMBER_DTYPES,
    check_array_size,
    read_array,
    read_array_into,
    select_number_dtype,
    write_array,
)
from predictive_agent.serialization.fits import read_fit, write_fit
from predictive_agent.serialization.format_1 import read_format_1
from predictive_agent.serialization.snapshot import (
    MAX_SEED,
    AgentSnapshot,
    check_snapshot,
    get_header_integer,
)
from predictive_agent.serialization.spaces import build_space, describe_space
from predictive_agent.spaces.actions import ActionDiscretizer
from predictive_agent.spaces.observations import ObservationEncoder
from predictive_agent.spaces.text import MAX_TEXT_COUNT

FORMAT_VERSION = 2
HEADER_NAME = "predictive-agent.json"
MAX_TEXT_BYTES = 1 << 28
STORED_METADATA_DTYPE = np.dtype("<i4,<i4,<i8,<i8,<f8,u1,u1")  # the fields of METADATA_DTYPE
LEARNER_COUNTERS = ("capacity", "evicted_row_count", "episode_count", "step_count", "refit_row_count")
DECISION_ACTIONS = ("default_action", "candidate_action", "action")


def write_agent(file: File, snapshot: AgentSnapshot) -> None:
    learner, actor = snapshot.learner, snapshot.actor
    rows = learner.rows
    tables = {"observations": rows.values[:, :ACTION_COLUMN], "actions": learner.action_values}
    dtypes = {name: select_number_dtype(table) for name, table in tables.items()}
    decision = None
    if actor.last_decision:
        decision = actor.last_decision._asdict()
        decision |= {
            field: snapshot.discretizer.values[decision[field]].tolist() for field in DECISION_ACTIONS
        }
    header = {
        "format": FORMAT_VERSION,
        "observation_space": describe_space(snapshot.encoder.space),
        "action_space": describe_space(snapshot.discretizer.space),
        "channel_names": [str(name) for name in snapshot.encoder.names],
        "action_names": [str(name) for name in snapshot.discretizer.names],
        "settings": asdict(snapshot.settings),
        "config": get_overrides(snapshot.config, Config()),
        "is_diary": snapshot.is_diary,
        "background_refit": snapshot.background_refit,
        "seed": snapshot.seed,
        "row_count": len(rows.values),
        "dtypes": dtypes,
        "has_masks": rows.has_masks,
        "finished_episode_count": len(snapshot.episodes),
        **{name: getattr(learner, name) for name in LEARNER_COUNTERS},
        "warm_start_features": learner.warm_start_features,
        **actor._asdict() | {"last_decision": decision},
    }
    texts = json.dumps([vocabulary.texts for vocabulary in snapshot.encoder.get_vocabularies().values()])
    check_condition(
        len(texts) <= MAX_TEXT_BYTES, f"the texts take {len(texts):,} bytes; the limit is {MAX_TEXT_BYTES:,}"
    )
    with create_archive(file, HEADER_NAME, header) as archive:
        archive.writestr("texts.json", texts)
        for name, table in tables.items():
            write_array(archive, name, table, dtypes[name])
        write_array(archive, "has_action", rows.values[:, ACTION_COLUMN] >= 0, "u1")
        write_array(archive, "metadata", rows.metadata, STORED_METADATA_DTYPE)
        write_array(archive, "masks", rows.masks, "u1")
        write_array(archive, "episodes", snapshot.episodes, EPISODE_DTYPE)
        write_fit(archive, snapshot)


def read_agent(file: File) -> AgentSnapshot:
    with open_archive(file, HEADER_NAME, FORMAT_VERSION, "agent") as (archive, header):
        snapshot = (
            read_format_1(archive, header) if header["format"] == 1 else _read_format_2(archive, header)
        )
        check_snapshot(snapshot)
        return snapshot._replace(learner=snapshot.learner._replace(fit_arrays=read_fit(archive, snapshot)))


def _read_format_2(archive: zipfile.ZipFile, header: dict[str, Any]) -> AgentSnapshot:
    channel_names, action_names = (list(map(str, header[key])) for key in ("channel_names", "action_names"))
    encoder = ObservationEncoder(build_space(header["observation_space"]), channel_names)
    encoder.restore_texts(_read_texts(archive))
    discretizer = ActionDiscretizer(build_space(header["action_space"]), action_names)
    return AgentSnapshot(
        encoder=encoder,
        discretizer=discretizer,
        settings=Settings(**header["settings"]),
        config=check_config("header['config']", apply_overrides(Config(), header["config"]), Config),
        seed=get_header_integer(header, "seed", high=MAX_SEED),
        is_diary=check_bool("header['is_diary']", header["is_diary"]),
        background_refit=check_bool("header['background_refit']", header["background_refit"]),
        learner=_read_learner_state(archive, header, encoder.channel_count, discretizer),
        actor=_read_actor_state(header, discretizer),
        episodes=read_array(
            archive, "episodes", EPISODE_DTYPE, get_header_integer(header, "finished_episode_count")
        ),
    )


def _read_texts(archive: zipfile.ZipFile) -> list[list[str | None]]:
    check_condition(archive.getinfo("texts.json").file_size <= MAX_TEXT_BYTES, "its texts are too large")
    texts = json.loads(archive.read("texts.json"))
    for channel_texts in texts:
        is_valid = len(channel_texts) <= MAX_TEXT_COUNT and all(
            isinstance(text, str | None) for text in channel_texts
        )
        check_condition(is_valid, "texts.json must hold lists of strings")
    return texts


def _read_learner_state(
    archive: zipfile.ZipFile, header: dict[str, Any], channel_count: int, discretizer: ActionDiscretizer
) -> LearnerState:
    row_count = get_header_integer(header, "row_count", high=MAX_CAPACITY)
    observation_dtype, action_dtype = (
        check_choice(f"header['dtypes'][{name!r}]", header["dtypes"][name], NUMBER_DTYPES)
        for name in ("observations", "actions")
    )
    check_array_size(archive, "observations", observation_dtype, row_count, channel_count)
    values = np.empty((row_count, channel_count + 2))
    read_array_into(archive, "observations", observation_dtype, values[:, :ACTION_COLUMN])
    metadata = read_array(archive, "metadata", STORED_METADATA_DTYPE, row_count, result_dtype=METADATA_DTYPE)
    action_values = read_array(
        archive, "actions", action_dtype, row_count, discretizer.values.shape[1], result_dtype=np.float64
    )
    has_action = read_array(archive, "has_action", "u1", row_count, result_dtype=bool)
    values[:, ACTION_COLUMN] = np.where(has_action, discretizer.find_indices(action_values), -1)
    values[:, TIMESTEP_COLUMN] = metadata["episode_step"].clip(0, MAX_TIMESTEP)
    mask_bytes = get_mask_byte_count(discretizer.action_count) if header["has_masks"] else 0
    return LearnerState(
        rows=BufferView(values, metadata, read_array(archive, "masks", "u1", row_count, mask_bytes)),
        action_values=action_values,
        warm_start_features=[(channel, lag) for channel, lag in header["warm_start_features"]],
        fit_arrays={},
        **{name: get_header_integer(header, name) for name in LEARNER_COUNTERS},
    )


def _read_actor_state(header: dict[str, Any], discretizer: ActionDiscretizer) -> ActorState:
    decision = header["last_decision"]
    if decision is not None:
        decision = IndexedDecision(
            **decision | {field: discretizer.get_index(decision[field]) for field in DECISION_ACTIONS}
        )
    open_row_id = get_header_integer(header, "open_row_id", low=-1)
    return ActorState(get_header_integer(header, "draw_count"), open_row_id, decision, header["open_return"])
