"""Encoding observations as rows of numbers, with one channel for each scalar."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, SupportsFloat

import numpy as np
from gymnasium import spaces

from predictive_agent._utils.arrays import BoolArray, FloatArray, IntArray
from predictive_agent._utils.jit import jit
from predictive_agent.spaces.text import MAX_TEXT_COUNT, Vocabulary, is_text_space

MAX_CHANNEL_COUNT = 1_024
MAX_FLOAT32 = float(np.finfo(np.float32).max)
MAX_REWARD = 1e12  # sums of squared returns must fit in float32
MAX_CATEGORY = 2**24  # features are float32, which represents integers exactly up to here

type SpacePath = tuple[str | int, ...]


class SpacePart(NamedTuple):
    """One array-valued space inside a `Dict` or `Tuple`."""

    path: SpacePath
    space: spaces.Space[Any]
    shape: tuple[int, ...]
    channels: slice
    vocabulary: Vocabulary | None = None  # of a text


def iterate_leaf_spaces(space: spaces.Space[Any], path: SpacePath = ()) -> Iterator[tuple[SpacePath, Any]]:
    """Yield the path and the space of each array-valued part."""
    if isinstance(space, spaces.Dict):
        for key, subspace in space.items():
            yield from iterate_leaf_spaces(subspace, (*path, key))
    elif isinstance(space, spaces.Tuple):
        for index, subspace in enumerate(space):
            yield from iterate_leaf_spaces(subspace, (*path, index))
    elif isinstance(
        space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary | spaces.Box
    ) or is_text_space(space):
        yield path, space
    else:
        raise TypeError(
            f"{type(space).__name__} spaces are not supported: use Discrete, MultiDiscrete, MultiBinary or Box, "
            "Text for observations, or a Dict or Tuple of them"
        )


def get_category_ranges(space: spaces.Space[Any]) -> tuple[IntArray, IntArray]:
    """Return the first category and the number of categories in each channel of a categorical space."""
    if is_text_space(space):
        return np.zeros(1, np.int64), np.full(1, MAX_TEXT_COUNT + 1)
    if isinstance(space, spaces.Discrete):
        return np.array([space.start], np.int64), np.array([space.n], np.int64)
    if isinstance(space, spaces.MultiDiscrete):
        return space.start.ravel().astype(np.int64), space.nvec.ravel().astype(np.int64)
    channel_count = int(np.prod(space.shape or ()))
    return np.zeros(channel_count, np.int64), np.full(channel_count, 2)


def check_reward(reward: SupportsFloat) -> float:
    """Return `reward`, which may be an array of one element, as a float."""
    try:
        value = reward if type(reward) is float else float(np.asarray(reward).item())
    except (TypeError, ValueError) as error:
        raise ValueError(f"the reward is {reward!r}; it must be one number") from error
    if not abs(value) <= MAX_REWARD:
        raise ValueError(f"the reward is {value}; it must be a finite number within ±{MAX_REWARD:.0e}")
    return value


@jit
def _find_invalid_value(rows: FloatArray, bounds: FloatArray, is_categorical: BoolArray) -> int:
    """Return the flat index of the first value that is NaN, out of `bounds`, or a fractional category; or -1."""
    for row in range(len(rows)):
        for channel in range(is_categorical.size):
            value = rows[row, channel]
            if not bounds[0, channel] <= value <= bounds[1, channel] or (
                is_categorical[channel] and value != np.rint(value)
            ):
                return row * is_categorical.size + channel
    return -1


class ObservationEncoder:
    """Flattens and validates the values of one space. `names` has one entry for each channel.

    `subject` is what error messages call such a value.
    """

    def __init__(
        self, space: spaces.Space[Any], names: Sequence[str] | None = None, subject: str = "observation"
    ) -> None:
        self.space = space
        self._subject = subject
        self.parts: list[SpacePart] = []
        self.channel_count = 0
        for path, subspace in iterate_leaf_spaces(space):
            shape = subspace.shape or ()
            stop = self.channel_count + math.prod(shape)
            vocabulary = Vocabulary() if is_text_space(subspace) else None
            self.parts.append(SpacePart(path, subspace, shape, slice(self.channel_count, stop), vocabulary))
            self.channel_count = stop
        if not 0 < self.channel_count <= MAX_CHANNEL_COUNT:
            raise ValueError(
                f"the {subject} has {self.channel_count:,} channels; the agent takes 1 to {MAX_CHANNEL_COUNT:,}. "
                "For images, use the Fovea wrapper in predictive_agent.envs"
            )
        self.names = list(names if names and len(names) == self.channel_count else self._generate_names())
        self.is_categorical = np.zeros(self.channel_count, bool)
        # Many environments exceed the bounds of their Box, so only categories are checked against theirs.
        self._bounds = np.repeat([[-MAX_FLOAT32], [MAX_FLOAT32]], self.channel_count, axis=1)
        for part in self.parts:
            if not isinstance(part.space, spaces.Box):
                starts, counts = get_category_ranges(part.space)
                if max(-starts.min(), (starts + counts).max()) > MAX_CATEGORY:
                    raise ValueError(f"{part.space} has values beyond the limit of ±{MAX_CATEGORY:,}")
                self.is_categorical[part.channels] = True
                self._bounds[:, part.channels] = starts, starts + counts - 1
        self._final_bounds = self._bounds.copy()
        self._final_bounds[:, self.is_categorical] = [[-MAX_CATEGORY], [MAX_CATEGORY]]

    def _generate_names(self) -> Iterator[str]:
        for part in self.parts:
            prefix = ("obs" if self._subject == "observation" else self._subject) + "".join(
                f"[{key!r}]" for key in part.path
            )
            for index in np.ndindex(part.shape):
                yield prefix + (str(list(index)) if index else "")

    def encode(
        self,
        observation: Any,
        batch_shape: tuple[int, ...] = (),
        *,
        is_training: bool = False,
        is_final: Any = False,
    ) -> FloatArray:
        """Return a copy of an observation or a batch of them, of shape (*batch_shape, channel_count), in float64.

        With `is_training`, new texts join the vocabulary. An episode's final observation may lie outside its
        categories: `is_final` says which are final, as a bool or an array of `batch_shape`.
        """
        rows = np.empty((*batch_shape, self.channel_count))
        for part in self.parts:
            values = self._get_values(observation, part, is_training)
            expected_shape = batch_shape + part.shape
            if values.shape != expected_shape and not _is_scalar_batch(values, part, batch_shape):
                raise ValueError(
                    f"the {self._subject} at {self.names[part.channels.start]} has shape {values.shape}, "
                    f"but {expected_shape} was expected"
                )
            rows[..., part.channels] = values.reshape(*batch_shape, -1)
        table = rows.reshape(-1, self.channel_count)
        if _find_invalid_value(table, self._bounds, self.is_categorical) >= 0:
            is_final = np.broadcast_to(is_final, len(table)).astype(bool)
            self._check_values(table[~is_final], self._bounds)
            self._check_values(table[is_final], self._final_bounds)
        return rows

    def encode_sequence(self, values: Any, length: int, **options: Any) -> FloatArray:
        """Like `encode`, for a batch, or for a sequence with one `Dict` or `Tuple` value for each step."""
        is_composite = isinstance(self.space, spaces.Dict | spaces.Tuple)
        is_sequence = is_composite and isinstance(values, Sequence) and len(values) == length
        may_be_batch = isinstance(self.space, spaces.Tuple) and len(self.space) == length
        if is_sequence and may_be_batch and not all(isinstance(value, tuple) for value in values):
            if not isinstance(values, tuple):
                raise ValueError(
                    f"a list of {length} lists may hold steps or Tuple parts; make the Tuple's axis a tuple"
                )
            is_sequence = False
        if not is_sequence:
            return self.encode(values, (length,), **options)
        is_final = np.broadcast_to(options.pop("is_final", False), length)
        rows = [
            self.encode(value, is_final=flag, **options) for value, flag in zip(values, is_final, strict=True)
        ]
        return np.reshape(rows, (length, self.channel_count))

    def _check_values(self, rows: FloatArray, bounds: FloatArray) -> None:
        if (index := _find_invalid_value(rows, bounds, self.is_categorical)) >= 0:
            channel = index % self.channel_count
            kind = "an integer" if self.is_categorical[channel] else "a number"
            expected = f"{kind} between {bounds[0, channel]:g} and {bounds[1, channel]:g}"
            raise ValueError(f"channel {self.names[channel]} is {rows.flat[index]:g}; it must be {expected}")

    def check_rows(self, rows: FloatArray) -> None:
        """Raise a ValueError unless `encode` could have produced `rows`, whose first columns are the channels."""
        if (index := _find_invalid_value(rows, self._final_bounds, self.is_categorical)) >= 0:
            row, channel = divmod(index, self.channel_count)
            raise ValueError(
                f"row {row} has an invalid {self._subject}: {self.names[channel]} is {rows[row, channel]:g}"
            )

    def accepts_space(self, space: spaces.Space[Any]) -> bool:
        """Return whether `space` has the same channels. The bounds of a `Box` may differ."""
        other = ObservationEncoder(space)
        layout, other_layout = ([(part.path, part.shape) for part in each.parts] for each in (self, other))
        return layout == other_layout and np.array_equal(self._bounds, other._bounds)

    def get_batch_shape(self, observation: Any) -> tuple[int, ...]:
        """Return `(n,)` for a batch of n observations, and `()` for a single one."""
        values = self._get_values(observation, self.parts[0], is_training=False)
        return values.shape[:1] if values.ndim == len(self.parts[0].shape) + 1 else ()

    def get_vocabularies(self) -> dict[int, Vocabulary]:
        """Return the vocabulary of each text channel."""
        return {part.channels.start: part.vocabulary for part in self.parts if part.vocabulary}

    def restore_texts(self, texts: Sequence[Sequence[str | None]]) -> None:
        """Set the `Vocabulary.texts` of each text channel, in order."""
        indices = [index for index, part in enumerate(self.parts) if part.vocabulary]
        for index, channel_texts in zip(indices, texts, strict=True):
            self.parts[index] = self.parts[index]._replace(vocabulary=Vocabulary(channel_texts))

    def _get_values(self, observation: Any, part: SpacePart, is_training: bool) -> FloatArray:
        try:
            for key in part.path:
                observation = observation[key]
            if part.vocabulary is None:
                return np.asarray(observation, np.float64)
            texts = np.asarray(observation, object)
            categories = [part.vocabulary.get_category(text, add=is_training) for text in texts.flat]
            return np.array(categories, np.float64).reshape(texts.shape)
        except (LookupError, TypeError, ValueError) as error:
            name = self.names[part.channels.start]
            raise ValueError(
                f"the {self._subject} has no valid value for channel {name}: {error!r}"
            ) from error


def _is_scalar_batch(values: FloatArray, part: SpacePart, batch_shape: tuple[int, ...]) -> bool:
    """Return whether `values` has one number for each observation, as `part` does, with or without an axis of 1."""
    return part.shape in ((), (1,)) and values.shape in (batch_shape, (*batch_shape, 1))
