"""Encoding any Gymnasium observations as the inputs of a neural network."""

import hashlib
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from predictive_agent._utils.arrays import Array
from predictive_agent.baselines.action_components import get_value_ranges
from predictive_agent.baselines.batches import ARRAY_SPACES, get_leaf_value, iterate_leaves
from predictive_agent.baselines.checked_env import format_field_name
from predictive_agent.baselines.errors import UnsupportedTaskError
from predictive_agent.spaces.text import is_text_space

type FeatureBatch = NDArray[np.float32]  # shape (batch_size, feature_count)

MAX_ONE_HOT_WIDTH = 2_048  # an integer Box with more values in all, such as an image, is numeric only
TEXT_HASH_SPACE = spaces.MultiDiscrete([32] * 6)
"""A string is one symbol: the digits of its hash. That needs no vocabulary, and two collide with p = 1e-9."""
MIN_OFFSET = 1_000  # a channel is centred if its median is beyond this,
MIN_OFFSET_TO_SPREAD_RATIO = 10  # and this many times its median absolute deviation


class SpaceEncoder:
    """Flattens a space's values to rows, and encodes batches of rows as a network's inputs.

    Categorical values are one-hot encoded, and one outside its range has no active column. With `one_hot`, an integer
    `Box` is encoded both as numbers and one-hot, since equality with a value often matters as much as order. The
    numeric columns come first.
    """

    def __init__(self, space: gym.Space, one_hot: bool = True) -> None:
        self._leaves = list(iterate_leaves(space))
        self._is_categorical = isinstance(space, spaces.Discrete | spaces.MultiDiscrete)
        leaf_widths = [_get_leaf_width(path, leaf) for path, leaf in self._leaves]
        self._numeric_width = 0 if self._is_categorical else sum(leaf_widths)
        self._minima, self._counts = _get_one_hot_ranges(space, one_hot)
        self._first_columns = self._numeric_width + np.cumsum(self._counts) - self._counts
        self.width = self._numeric_width + int(self._counts.sum())
        row_width = self._numeric_width or len(self._counts)
        self.row_space = spaces.Box(-np.inf, np.inf, (row_width,), np.float64)
        self.offsets = np.zeros(self._numeric_width)
        """Subtracted from the numeric columns before they are rounded to float32."""

    def fit_offsets(self, values: Sequence[Any]) -> None:
        """Centre the channels that are far from zero in these sample `values`, such as timestamps and prices."""
        rows = np.array([self.flatten_value(value) for value in values])[:, : self._numeric_width]
        medians = np.median(rows, axis=0)
        spreads = np.median(np.abs(rows - medians), axis=0)
        is_offset = np.abs(medians) > np.maximum(MIN_OFFSET, MIN_OFFSET_TO_SPREAD_RATIO * spreads)
        self.offsets = np.where(is_offset, medians, 0.0)

    def flatten_value(self, value: Any) -> NDArray[np.float64]:
        """Return one value of the space as a new row of shape (row_width,)."""
        if self._is_categorical:
            return np.array(value, np.float64).ravel()
        return np.concatenate(
            [_flatten_leaf(leaf, get_leaf_value(value, path)) for path, leaf in self._leaves]
        )

    def encode_rows(self, rows: Array) -> FeatureBatch:
        """Encode `rows` of shape (batch_size, row_width) as inputs of shape (batch_size, width)."""
        rows = rows.reshape(len(rows), -1)
        inputs = np.zeros((len(rows), self.width), np.float32)
        inputs[:, : self._numeric_width] = rows[:, : self._numeric_width] - self.offsets
        if self._counts.size:
            indices = rows.astype(np.int64) - self._minima
            is_valid = (indices >= 0) & (indices < self._counts)
            np.put_along_axis(inputs, self._first_columns + np.where(is_valid, indices, 0), is_valid, axis=1)
        return inputs


class FeatureEncoder:
    """Encodes observations as feature vectors.

    A frame is one encoded observation. With `history` above 1 this is frame stacking: a vector holds that many
    frames, oldest first, each followed by the output that led to it, since the predictive agent sees its actions too.
    """

    def __init__(
        self, observation_space: gym.Space, output_space: gym.Space, history: int, one_hot: bool = True
    ) -> None:
        self.output_space = output_space
        self.observation_encoder = SpaceEncoder(observation_space, one_hot)
        self._frame_width = self.observation_encoder.width
        self._output_encoder = None
        if history > 1:
            self._output_encoder = SpaceEncoder(self.output_space, one_hot=False)
            self._frame_width += self._output_encoder.width
        self.feature_space = spaces.Box(-np.inf, np.inf, (history * self._frame_width,), np.float32)

    def encode_initial_rows(self, rows: Array) -> FeatureBatch:
        """Return the features of the first observations of episodes. Earlier frames and outputs are zero."""
        features = np.zeros((len(rows), *self.feature_space.shape), np.float32)
        last_frame = features[:, -self._frame_width :]
        last_frame[:, : self.observation_encoder.width] = self.observation_encoder.encode_rows(rows)
        return features

    def append_frame(self, features: FeatureBatch, outputs: Array, next_rows: Array) -> FeatureBatch:
        """Return the features after the network's `outputs` have led to the observations `next_rows`."""
        blocks = [features[:, self._frame_width :], self.observation_encoder.encode_rows(next_rows)]
        if self._output_encoder:
            blocks.append(self._output_encoder.encode_rows(outputs))
        return np.concatenate(blocks, axis=1)


def _get_leaf_width(path: tuple[Any, ...], leaf: gym.Space) -> int:
    if is_text_space(leaf):
        return spaces.flatdim(TEXT_HASH_SPACE)
    if not isinstance(leaf, ARRAY_SPACES):
        raise UnsupportedTaskError(f"the baselines cannot read {format_field_name(path)}, which is a {leaf}")
    return spaces.flatdim(leaf)


def _flatten_leaf(leaf: gym.Space, value: Any) -> NDArray[np.float64]:
    """Like `spaces.flatten`, but for any dtype, for values outside the space, and for text."""
    if isinstance(value, str):
        leaf = TEXT_HASH_SPACE
        digest = hashlib.blake2b(value.encode(errors="surrogatepass"), digest_size=leaf.nvec.size).digest()
        value = np.frombuffer(digest, np.uint8) % leaf.nvec
    numbers = np.asarray(value, np.float64).ravel()
    if not isinstance(leaf, spaces.Discrete | spaces.MultiDiscrete):
        return numbers
    minima, counts = get_value_ranges(leaf)
    one_hot_blocks = [
        np.arange(count) == index for count, index in zip(counts, numbers - minima, strict=True)
    ]
    return np.concatenate(one_hot_blocks, dtype=np.float64)


def _get_one_hot_ranges(space: gym.Space, include_box: bool) -> tuple[Array, Array]:
    """Return the minimum and the number of values of each one-hot channel, both of shape (channel_count,)."""
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return get_value_ranges(space)
    if include_box and isinstance(space, spaces.Box) and np.issubdtype(space.low.dtype, np.integer):
        value_counts = space.high.astype(float) - space.low + 1  # as integers, unbounded ranges overflow
        if value_counts.sum() <= MAX_ONE_HOT_WIDTH:
            return get_value_ranges(space)
    return np.empty(0, np.int64), np.empty(0, np.int64)
