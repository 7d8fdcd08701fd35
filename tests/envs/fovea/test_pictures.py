import cmath
import math
import os
import re

import numpy as np
import pytest

from predictive_agent.envs.fovea import dataset

GRAY = np.random.default_rng(0).integers(256, size=(3, 40, 25), dtype=np.uint8)
RGB = np.random.default_rng(1).integers(256, size=(3, 25, 40, 3), dtype=np.uint8)
LABELS = ["dog", "cat", "dog"]


@pytest.fixture
def make_dataset_env(make_env, tmp_path):
    def make_with_dataset(images=GRAY, labels=LABELS, **kwargs):
        np.savez(tmp_path / "dataset.npz", images=images, labels=labels)
        return make_env("FoveaShapes", dataset=tmp_path / "dataset.npz", **kwargs)

    return make_with_dataset


def observe_reference(image, state):
    """Resample the eye's whole view, then average blocks of it."""
    image = np.broadcast_to(np.atleast_3d(image), (*image.shape[:2], 3))
    view = np.zeros((81, 81, 3))
    pixel = cmath.rect(2 ** (-state.zoom_level / 3), math.radians(15 * int(state.rotation_index)))
    gaze = complex(state.gaze_x - state.x, state.gaze_y - state.y)
    for row, column in np.ndindex(81, 81):
        point = (gaze + complex(column - 40, row - 40) * pixel) / cmath.rect(1, state.tilt)
        x, y = math.floor(point.real + image.shape[1] / 2), math.floor(point.imag + image.shape[0] / 2)
        if 0 <= y < image.shape[0] and 0 <= x < image.shape[1]:
            view[row, column] = image[y, x]
    rings = []
    for side in (1, 3, 9, 27):
        ring_slice = slice(40 - 3 * side // 2, 41 + 3 * side // 2)
        blocks = view[ring_slice, ring_slice].reshape(3, side, 3, side, 3).mean(axis=(1, 3))
        rings.append(np.delete(blocks.reshape(9, 3), 4, axis=0))
    return np.vstack(rings)


@pytest.mark.parametrize("images", [GRAY, RGB], ids=["gray", "rgb"])
@pytest.mark.parametrize("kwargs", [{"levels": 256}, {"colour": True}], ids=str)
def test_the_kernel_matches_the_reference_implementation(make_dataset_env, images, kwargs):
    env = make_dataset_env(images, tilt=40, zoom=True, **kwargs)
    state = env.unwrapped.states[0]
    for seed in range(3):
        env.reset(seed=seed)
        for action in (0, 9, 12, 7):
            observation = env.step(action)[0]
            expected = observe_reference(images[state.image_index], state)
            expected = expected.ravel() if "colour" in kwargs else expected.mean(axis=1)
            assert np.abs(observation - expected).max() < 0.5001
        answer = env.metadata["action_names"].index(f"answer {LABELS[state.image_index]}")
        assert env.step(answer)[1:3] == (1, True)


def test_floats_and_booleans_read_as_the_same_bytes(make_dataset_env):
    def get_first_observation(images):
        return make_dataset_env(images, levels=256).reset(seed=0)[0].tolist()

    assert (
        get_first_observation(GRAY / 255)
        == get_first_observation(GRAY.astype(int))
        == get_first_observation(GRAY)
    )
    assert get_first_observation(GRAY > 99) == get_first_observation(np.where(GRAY > 99, 255, 0))
    for dtype in (np.uint8, np.int64, np.float16):
        assert get_first_observation((GRAY > 99).astype(dtype)) == get_first_observation(GRAY > 99)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"images": GRAY[0]}, "images must have the shape"),
        ({"images": RGB.transpose(0, 3, 1, 2)}, "images must have the shape"),
        ({"images": GRAY * 1.0}, "floats from 0 to 1"),
        ({"images": GRAY * np.nan}, "floats from 0 to 1"),
        ({"labels": [1, 2]}, "labels must be 3 integers or strings"),
        ({"labels": [1, 1, 1]}, "from 2 to 256 different values"),
        ({"labels": np.array([1, 2, None])}, "allow_pickle"),
    ],
)
def test_invalid_arrays_are_named(make_dataset_env, arrays, message):
    with pytest.raises(ValueError, match=message):
        make_dataset_env(**arrays)


def test_invalid_files_are_named(make_env, make_dataset_env, tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="must be the path of an .npz file"):
        make_env("FoveaShapes", dataset=tmp_path / "absent.npz")
    np.savez(tmp_path / "other.npz", x=GRAY)
    with pytest.raises(ValueError, match="must hold the arrays 'images' and 'labels'"):
        make_env("FoveaShapes", dataset=tmp_path / "other.npz")
    monkeypatch.setattr(dataset, "MAX_BYTES", 1_000)
    with pytest.raises(ValueError, match="unpacks to more than"):
        make_dataset_env()


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_corrupt_file_is_rejected_or_gives_the_same_data(tmp_path, save):
    path = tmp_path / "dataset.npz"
    save(path, images=GRAY[:, :4, :4], labels=LABELS)
    content = path.read_bytes()
    expected = dataset.load_dataset(path).samples
    corrupt_contents = [b"", b"<html>Not found</html>", content[:-30]]
    for index in range(0, len(content), 3):
        corrupt_contents.append(content[:index] + bytes([content[index] ^ 0x11]) + content[index + 1 :])
    for corrupt_content in corrupt_contents:
        path.write_bytes(corrupt_content)
        os.utime(path, (0, 0))  # a file that was just written is read only after a delay
        try:
            assert np.array_equal(dataset.load_dataset(path).samples, expected)
        except ValueError as error:
            assert re.search(r"dataset\.npz.*(corrupt|must hold the arrays|unpacks to)", str(error))


def test_a_corrupt_shape_is_rejected(make_env, tmp_path):
    path = tmp_path / "dataset.npz"
    np.savez(path, images=np.tile(GRAY, 9), labels=LABELS)
    path.write_bytes(path.read_bytes().replace(b"(3, 40, 225)", b"(3, 40, 125)"))
    with pytest.raises(ValueError, match="'images' is corrupt"):
        make_env("FoveaShapes", dataset=path)
