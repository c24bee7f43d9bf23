"""Turns tensors into arrays, pictures and sounds."""

from __future__ import annotations

import io
import wave
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tinytensor
from tinytensor._tensor import Tensor

Array = NDArray[Any]


def as_array(value: Any) -> Array:
    if isinstance(value, Tensor):
        value = value.detach().cpu()
        return (value.float() if value.dtype is tinytensor.bfloat16 else value).numpy()
    if isinstance(value, np.ndarray) or (np.isscalar(value) and not isinstance(value, str)):
        return np.asarray(value)
    raise NotImplementedError(
        f"SummaryWriter: takes a tensor, array or number, got {type(value).__name__}"
    )


def tiled(images: Array, columns: int) -> Array:
    """Images of shape (..., N, H, W, C) side by side, in rows of `columns`."""
    *frames, count, height, width, colours = images.shape
    padding = [(0, 0)] * len(frames) + [(0, -count % columns), (0, 0), (0, 0), (0, 0)]
    grid = np.pad(images, padding).reshape(*frames, -1, columns, height, width, colours)
    return grid.swapaxes(-4, -3).reshape(*frames, -1, columns * width, colours)


def as_pixels(value: Any, dataformats: str, order: str = "NHWC") -> Array:
    """Bytes with their axes in `order`, and grey as RGB. Other dtypes run from 0 to 1."""
    array, axes = as_array(value), dataformats.upper()
    if not array.ndim == len(axes) == len(set(axes)) or not {"H", "W"} <= set(axes) <= set(order):
        raise AssertionError(f"SummaryWriter: the shape {array.shape} does not fit {dataformats!r}")
    lacking = [axis for axis in order if axis not in axes]
    array = array.reshape(array.shape + (1,) * len(lacking))
    array = array.transpose([[*axes, *lacking].index(axis) for axis in order])
    if array.dtype != np.uint8:
        array = np.nan_to_num(array.astype(np.float32) * 255).clip(0, 255).astype(np.uint8)
    return array.repeat(3, -1) if array.shape[-1] == 1 else array


def picture(
    pixels: Array, rescale: float = 1, boxes: Any = (), labels: Sequence[str] | None = None
) -> Any:
    """A Pillow image, with a red outline and a label for each box (left, top, right, bottom)."""
    from PIL import Image, ImageDraw

    image = Image.fromarray(pixels)
    if labels is not None and len(labels) != len(boxes):
        raise ValueError(f"SummaryWriter: got {len(labels)} labels for {len(boxes)} boxes")
    for place, box in enumerate(boxes):
        pen, (left, top, right, bottom) = ImageDraw.Draw(image), box.tolist()
        pen.rectangle((left, top, right, bottom), outline="red", width=2)
        if labels is not None:
            pen.rectangle(pen.textbbox((left, top), labels[place]), fill="red")
            pen.text((left, top), labels[place], fill="black")
    size = int(image.width * rescale), int(image.height * rescale)
    return image.resize(size, Image.Resampling.LANCZOS)


def encoded(image: Any, format: str, **options: Any) -> bytes:
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def drawn(figure: Any, close: bool) -> Array:
    """The RGB pixels of a Matplotlib figure."""
    from matplotlib import pyplot
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    own, canvas = figure.canvas, FigureCanvasAgg(figure)
    canvas.draw()
    pixels = np.array(canvas.buffer_rgba())[..., :3]
    figure.set_canvas(own)
    if close:
        pyplot.close(figure)
    return pixels


def as_wav(samples: Array, sample_rate: int) -> bytes:
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, sample_rate, 0, "NONE", ""))
        sound.writeframes((samples.clip(-1, 1) * 32767).astype("<i2").tobytes())
    return file.getvalue()
