"""Operations on grayscale images: arrays of shape (height, width) with intensities from 0 to 1."""

import numpy as np

from predictive_agent._utils.arrays import Array, FloatArray


def check_image(name: str, image: Array) -> FloatArray:
    """Validate `image`, and return it as float64."""
    image = np.asarray(image, np.float64)
    if image.ndim != 2 or image.size == 0:
        raise ValueError(f"{name} must be a non-empty 2-D array, not one of shape {image.shape}")
    if not ((image >= 0) & (image <= 1 + 1e-9)).all():
        raise ValueError(f"{name} must have values from 0 to 1, not from {image.min()} to {image.max()}")
    return image


def apply_box_filter(image: FloatArray) -> FloatArray:
    """Return the mean of each pixel's 3x3 neighbourhood, with zero padding."""
    padded = np.zeros((image.shape[0] + 2, image.shape[1] + 2))
    padded[1:-1, 1:-1] = image
    vertical_sums = padded[:-2] + padded[1:-1] + padded[2:]
    return (vertical_sums[:, :-2] + vertical_sums[:, 1:-1] + vertical_sums[:, 2:]) / 9
