"""Encodes rendered frames as a small GIF."""

import io
from collections.abc import Sequence

from PIL import Image

MIN_FRAME_MILLISECONDS = 20  # browsers replace a shorter duration with a much longer one
PALETTE_SIZE = 32
FINAL_FRAME_DURATION_FACTOR = 3


def quantize_colors(image: Image.Image) -> Image.Image:
    return image.quantize(PALETTE_SIZE, Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE)


def encode_gif(frames: Sequence[tuple[Image.Image, bool]], fps: float) -> bytes:
    """Encode pairs of an image and whether it is the final frame of an episode, which is shown for longer."""
    width, height = frames[0][0].size
    tops = range(0, height * len(frames), height)
    # With one palette for all frames, a GIF stores only the pixels that change.
    stacked = Image.new("RGB", (width, height * len(frames)))
    for top, (image, _) in zip(tops, frames, strict=True):
        stacked.paste(image, (0, top))
    stacked = quantize_colors(stacked)
    images = [stacked.crop((0, top, width, top + height)) for top in tops]

    duration = max(MIN_FRAME_MILLISECONDS, int(1_000 / fps))
    durations = [duration * FINAL_FRAME_DURATION_FACTOR if is_final else duration for _, is_final in frames]
    file = io.BytesIO()
    images[0].save(file, "GIF", save_all=True, append_images=images[1:], duration=durations, loop=0)
    return file.getvalue()
