"""Saved networks: a zip file of a JSON header, the signal log, and each node's model. It holds no pickle."""

import json
from typing import Any, NamedTuple
from zipfile import ZipFile

import numpy as np

from predictive_agent._utils.checks import check_choice, check_integer
from predictive_agent._utils.config import apply_overrides, check_config, get_overrides
from predictive_agent.network import format_1
from predictive_agent.network.config import NetworkConfig
from predictive_agent.network.decoder_node import Speaker
from predictive_agent.network.encoder_node import Listener
from predictive_agent.network.graph import ResolvedGraph
from predictive_agent.network.network_spec import NetworkSpec
from predictive_agent.network.node import NodeSpec
from predictive_agent.network.policy_node import Chooser
from predictive_agent.network.runtime import NetworkRuntime
from predictive_agent.network.signal_log import FLAG_COLUMNS, SignalLog
from predictive_agent.rollout.actor import ActorState
from predictive_agent.serialization.agents import MAX_TEXT_BYTES
from predictive_agent.serialization.archives import File, check_condition, create_archive, open_archive
from predictive_agent.serialization.spaces import build_space, describe_space
from predictive_agent.spaces.actions import ActionDiscretizer
from predictive_agent.spaces.observations import ObservationEncoder

FORMAT_VERSION = 2
HEADER_MEMBER = "predictive-network.json"
LOG_MEMBER = "tape"  # of shape (column_count, timestep_count), in the order of header["tracks"]
LOG_DTYPE = "<f8"
TEXTS_MEMBER = "texts.json"  # the vocabulary of each text channel
MAX_SEED = 2**128
MAX_COUNTER = 2**62
SPEC_CLASSES: dict[str, type[NodeSpec]] = {
    spec_class.kind: spec_class for spec_class in (Chooser, Listener, Speaker)
}


class NetworkSnapshot(NamedTuple):
    observation_encoder: ObservationEncoder
    action_discretizer: ActionDiscretizer
    runtime: NetworkRuntime
    config: NetworkConfig
    seed: int
    step_count: int


def write_network(file: File, snapshot: NetworkSnapshot) -> None:
    runtime = snapshot.runtime
    vocabularies = snapshot.observation_encoder.get_vocabularies().values()
    texts = json.dumps([vocabulary.texts for vocabulary in vocabularies])
    _check_text_size(len(texts))
    with create_archive(file, HEADER_MEMBER, _create_header(snapshot)) as archive:
        archive.writestr(TEXTS_MEMBER, texts)
        with archive.open(LOG_MEMBER, "w", force_zip64=True) as member:
            for column in runtime.log.columns.values():
                member.write(np.array(column, LOG_DTYPE).tobytes())
        # Members are named by index, since a node's name need not be a valid file name.
        for index, node in enumerate(runtime.nodes.values()):
            node.save_model(archive, str(index))


def _check_text_size(byte_count: int) -> None:
    check_condition(
        byte_count <= MAX_TEXT_BYTES, f"the texts take {byte_count:,} bytes; the limit is {MAX_TEXT_BYTES:,}"
    )


def _create_header(snapshot: NetworkSnapshot) -> dict[str, Any]:
    runtime = snapshot.runtime
    spec = runtime.graph.spec
    header = {
        "format": FORMAT_VERSION,
        "observation_space": describe_space(snapshot.observation_encoder.space),
        "action_space": describe_space(snapshot.action_discretizer.space),
        "channel_names": snapshot.observation_encoder.names,
        "neurons": {name: {"kind": node.kind, **node.to_dict()} for name, node in spec.nodes.items()},
        "organs": spec.groups,
        "wiring": spec.wiring,
        "frozen": [name for name, node in runtime.nodes.items() if node.is_frozen],
        "draws": {
            name: node.agent.actor.get_state().draw_count for name, node in runtime.policy_nodes.items()
        },
        "tracks": list(runtime.log.columns),
        "capacity": runtime.log.capacity,
        "seed": snapshot.seed,
        "steps": snapshot.step_count,
    }
    if overrides := get_overrides(snapshot.config, NetworkConfig()):
        header["config"] = overrides
    return header


def read_network(file: File) -> NetworkSnapshot:
    with open_archive(file, HEADER_MEMBER, FORMAT_VERSION, "network") as (archive, header):
        channel_names = [str(name) for name in header["channel_names"]]
        observation_encoder = ObservationEncoder(build_space(header["observation_space"]), channel_names)
        action_discretizer = ActionDiscretizer(build_space(header["action_space"]))
        node_specs = {name: _parse_node_spec(**fields) for name, fields in header["neurons"].items()}
        graph = ResolvedGraph(
            NetworkSpec.create(node_specs, header["organs"], header["wiring"]),
            observation_encoder,
            action_discretizer,
        )
        config = check_config(
            "config", apply_overrides(NetworkConfig(), header.get("config", {})), NetworkConfig
        )
        seed = check_integer("seed", header["seed"], 0, MAX_SEED)
        step_count = check_integer("steps", header["steps"], 0, MAX_COUNTER)

        # The log is filled last, or the new nodes would be trained on it.
        runtime = NetworkRuntime(graph, SignalLog(header["capacity"], config.log_eviction_fraction), seed)
        for index, (name, node) in enumerate(runtime.nodes.items()):
            node.is_frozen = name in header["frozen"]
            node.load_model(archive, str(index))
        for name, policy_node in runtime.policy_nodes.items():
            if not policy_node.owns_model:  # the others' generators are part of their saved agents
                draw_count = check_integer(f"draws[{name!r}]", header["draws"][name], 0, MAX_COUNTER)
                policy_node.agent.actor.restore(ActorState(draw_count))
        if header["format"] == 1:
            _read_log(archive, header["tracks"], format_1.LOG_DTYPE, runtime.log)
            format_1.migrate_log(runtime)
        else:
            _read_log(archive, header["tracks"], LOG_DTYPE, runtime.log)
            _check_text_size(archive.getinfo(TEXTS_MEMBER).file_size)
            observation_encoder.restore_texts(json.loads(archive.read(TEXTS_MEMBER)))
        return NetworkSnapshot(observation_encoder, action_discretizer, runtime, config, seed, step_count)


def _parse_node_spec(kind: str, **fields: Any) -> NodeSpec:
    return SPEC_CLASSES[check_choice("kind", kind, SPEC_CLASSES)].from_dict(fields)


def _read_log(archive: ZipFile, column_names: list[str], dtype: str, log: SignalLog) -> None:
    """Fill the empty `log` from `archive`."""
    if not set(FLAG_COLUMNS) <= set(column_names):
        raise ValueError(f"tracks={column_names!r} must include {FLAG_COLUMNS}")
    columns = np.frombuffer(archive.read(LOG_MEMBER), dtype).reshape(len(column_names), -1)
    if columns.shape[1] > log.capacity:
        raise ValueError(
            f"the signal log has {columns.shape[1]} timesteps, more than capacity={log.capacity}"
        )
    for name, column in zip(column_names, columns, strict=True):
        log.set_column(str(name), column)
