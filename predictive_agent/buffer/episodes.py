"""Validating and encoding recorded episodes, such as a Minari dataset's."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from predictive_agent._utils.arrays import BoolArray, FloatArray, IntArray
from predictive_agent.spaces.actions import ActionDiscretizer
from predictive_agent.spaces.observations import ObservationEncoder, check_reward

REQUIRED_FIELDS = ("observations", "actions", "rewards", "terminations")
OPTIONAL_FIELDS = ("truncations", "action_masks", "infos")


class Episode(NamedTuple):
    observations: FloatArray  # (step_count + 1, channel_count)
    masks: list[BoolArray | None]  # one for each observation
    actions: IntArray  # (step_count,): the nearest indices
    action_values: FloatArray  # (step_count, component_count)
    rewards: list[float]
    is_terminated: bool


def encode_episodes(
    episodes: Iterable[Any], encoder: ObservationEncoder, discretizer: ActionDiscretizer
) -> list[Episode]:
    """Encode all episodes, so that an invalid one is found before any is learned from."""
    encoded = []
    text_counts = {vocabulary: len(vocabulary.texts) for vocabulary in encoder.get_vocabularies().values()}
    for index, episode in enumerate(episodes):
        try:
            encoded.append(_encode_episode(_get_fields(episode), encoder, discretizer))
        except ValueError as error:
            for vocabulary, count in text_counts.items():
                vocabulary.truncate(count)
            raise ValueError(f"episode {index} cannot be learned from: {error}") from error
    return encoded


def _get_fields(episode: Any) -> Mapping[str, Any]:
    if not isinstance(episode, Mapping):
        episode = {
            name: getattr(episode, name)
            for name in REQUIRED_FIELDS + OPTIONAL_FIELDS
            if hasattr(episode, name)
        }
    for name in REQUIRED_FIELDS:
        if name not in episode:
            raise ValueError(f"it has no {name!r}")
    return episode


@contextmanager
def _name_field(name: str) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise ValueError(f"in its {name}, {error}") from error


def _encode_episode(
    fields: Mapping[str, Any], encoder: ObservationEncoder, discretizer: ActionDiscretizer
) -> Episode:
    with _name_field("rewards"):
        rewards = [check_reward(reward) for reward in fields["rewards"]]
    step_count = len(rewards)
    for name in ("terminations", "truncations"):
        if fields.get(name) is not None:
            with _name_field(name):
                _check_end_flags(np.ravel(fields[name]), step_count)
    with _name_field("observations"):
        is_final = np.arange(step_count + 1) == step_count
        observations = encoder.encode_sequence(
            fields["observations"], step_count + 1, is_training=True, is_final=is_final
        )
    action_values: FloatArray = np.zeros((0, discretizer.encoder.channel_count))
    if step_count:
        with _name_field("actions"):
            action_values = discretizer.encoder.encode_sequence(fields["actions"], step_count)
            discretizer.check_values(action_values)
    actions = discretizer.find_indices(action_values)
    with _name_field("action masks"):
        masks = _decode_masks(fields, actions, discretizer)
    return Episode(observations, masks, actions, action_values, rewards, bool(np.any(fields["terminations"])))


def _check_end_flags(flags: BoolArray, step_count: int) -> None:
    if len(flags) != step_count:
        raise ValueError(f"there are {len(flags)} entries for {step_count} rewards")
    if flags[:-1].any():
        raise ValueError(f"step {flags.argmax()} is true, and only the last step may be")


def _decode_masks(
    fields: Mapping[str, Any], actions: IntArray, discretizer: ActionDiscretizer
) -> list[BoolArray | None]:
    """Return the masks from `action_masks` or `infos["action_mask"]`. That of the final observation is not read."""
    given = fields.get("action_masks")
    infos = fields.get("infos")
    if given is None and isinstance(infos, Mapping):
        given = infos.get("action_mask")
    elif given is None and infos is not None and any("action_mask" in info for info in infos):
        if len(infos) != len(actions) + 1:
            raise ValueError(
                f"there are {len(infos)} infos for {len(actions) + 1} observations; the first is the reset's"
            )
        given = [info.get("action_mask") for info in infos]
    if given is None:
        return [None] * (len(actions) + 1)
    if len(given) not in (len(actions), len(actions) + 1):
        raise ValueError(f"there are {len(given)} masks for {len(actions)} actions")
    return [
        *(None if mask is None else discretizer.decode_mask(mask) for mask in given[: len(actions)]),
        None,
    ]
