"""Reads and validates a user's labelled images from an `.npz` file."""

import os
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from predictive_agent._utils.arrays import Array, IntArray
from predictive_agent._utils.files import FilePath
from predictive_agent.envs.base import sharing

MAX_BYTES = 2**30
MAX_LABELS = 256
_MAX_PIXEL_VALUES = {"b": 1, "f": 1, "i": 255, "u": 255}  # by `dtype.kind`


@dataclass(frozen=True, eq=False)
class Dataset:
    # uint8, shape (image_count, height * width * depth + 1): an image's bytes, then an index into `label_names`.
    samples: IntArray
    image_shape: tuple[int, ...]  # (height, width, depth), where depth is 1 or 3
    label_names: list[str]


def load_dataset(path: FilePath) -> Dataset:
    """Return the data set in the file at `path`. Environments with the same file share one."""
    requirement = "dataset must be the path of an .npz file"
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"{requirement}, not {path!r}")
    return sharing.get_or_read(_read_dataset, sharing.resolve_file(path, requirement))


def _read_dataset(path: Path) -> Dataset:
    try:
        images, labels = _read_arrays(path)
    except Exception as error:  # zipfile, its decompressors and NumPy's header parser share no exception type
        cause = (
            error
            if type(error) is ValueError
            else f"it is corrupt, incomplete or in another format ({error})"
        )
        raise ValueError(f"Cannot read dataset={str(path)!r} as an .npz file: {cause}") from error
    if images.ndim < 3 or images.shape[3:] not in ((), (1,), (3,)) or not images.size:
        raise ValueError(
            "images must have the shape (count, height, width) or (count, height, width, 3), "
            f"not {images.shape}"
        )
    if labels.shape != images.shape[:1] or labels.dtype.kind not in "biuU":
        raise ValueError(
            f"labels must be {len(images)} integers or strings, one for each image, "
            f"not {labels.dtype} of shape {labels.shape}"
        )
    unique_labels, label_indices = np.unique(labels, return_inverse=True)
    if not 2 <= len(unique_labels) <= MAX_LABELS:
        raise ValueError(
            f"labels must have from 2 to {MAX_LABELS} different values, not {len(unique_labels)}"
        )
    pixels = _convert_to_uint8(images).reshape(len(images), -1)
    return Dataset(
        samples=np.ascontiguousarray(np.column_stack([pixels, label_indices.astype(np.uint8)])),
        image_shape=np.atleast_3d(images[0]).shape,
        label_names=[str(label) for label in unique_labels],
    )


def _read_arrays(path: Path) -> tuple[Array, Array]:
    with zipfile.ZipFile(path) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist()]
        if not {"images", "labels"} <= set(names):
            raise ValueError(f"it must hold the arrays 'images' and 'labels', not {names}")
        byte_count = sum(member.file_size for member in archive.infolist())
        if byte_count > MAX_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_BYTES // 2**20} MiB: {byte_count:,} bytes")
        return _read_array(archive, "images"), _read_array(archive, "labels")


def _read_array(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(f"{name}.npy") as member:
        try:
            array = np.lib.format.read_array(member)
        except ValueError as error:
            raise ValueError(f"{name!r} is corrupt, or holds Python objects ({error})") from error
        if member.read(1):  # `np.load` would accept this, and skip the checksum at the member's end
            raise ValueError(f"{name!r} is corrupt: it has more data than its shape, {array.shape}")
    return array


def _convert_to_uint8(images: Array) -> IntArray:
    requirement = "images must hold integers from 0 to 255, floats from 0 to 1, or booleans"
    max_value = _MAX_PIXEL_VALUES.get(images.dtype.kind)
    if max_value is None:
        raise ValueError(f"{requirement}, not {images.dtype}")
    low, high = images.min(), images.max()
    if not 0 <= low <= high <= max_value:
        raise ValueError(f"{requirement}, not {images.dtype} from {low} to {high}")
    if images.dtype.kind == "f":
        return np.rint(images * np.float32(255)).astype(np.uint8)
    pixels = images.astype(np.uint8, copy=False)
    if high == 1:  # a binary image, whether boolean or integer
        return pixels * np.uint8(255)
    return pixels
