"""What each name that `Backend.random` can be given means, and `arange`.

Most distributions are a recipe over the generator's 32-bit words. Following it to the letter is
what gives PyTorch's numbers; a device with a stream of its own need only match the distribution.
The last three, which reject draws until one fits, do just that.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tinytensor._cext.dtypes import float64
from tinytensor._tensor import Tensor
from tinytensor.devices.generator import Generator, default_generator
from tinytensor.devices.reference.arrays import Array, read, write


def arange(out: Tensor, start: int | float, step: int | float) -> None:
    write(out, start + np.arange(out.numel(), dtype=np.int64) * step)


def _draws(generator: Generator, count: int, wide: bool) -> Array:
    """Words, or if `wide` pairs of them with the high half first."""
    words = np.frombuffer(generator._draw(count * (1 + wide)), np.uint32).astype(np.uint64)
    return words[::2] << np.uint64(32) | words[1::2] if wide else words


def _fractions(generator: Generator, count: int, wide: bool = True) -> Array:
    """Uniform in [0, 1), with the digits of a float64 if `wide` and else those of a float32."""
    scale = 2**53 if wide else 2**24
    return _draws(generator, count, wide) % np.uint64(scale) / scale


def _fill(out: Tensor, samples: Array) -> None:
    """Store the samples in the order of memory."""
    order = sorted(range(out.ndim), key=out.stride, reverse=True)
    write(out, samples.reshape([out.shape[dim] for dim in order]).transpose(np.argsort(order)))


def uniform(out: Tensor, generator: Generator, low: float, high: float) -> None:
    """From `low` up to but not including `high`, also after rounding."""
    wide = out.dtype is float64
    start, stop = np.array([low, high], np.float64 if wide else np.float32)
    write(out, stop)
    rounded_stop = read(out).copy()
    _fill(
        out, (_fractions(generator, out.numel(), wide) * (stop - start) + start).astype(stop.dtype)
    )
    write(out, np.where(read(out) == rounded_stop, start, read(out)))


def _normal_single(generator: Generator) -> float:
    """The Box-Muller transform makes two numbers, and the second waits for the next call."""
    value, generator._spare_normal = generator._spare_normal, None
    if value is None:
        turn, fraction = _fractions(generator, 2)
        radius = math.sqrt(-2 * math.log1p(-fraction))
        value = radius * math.cos(math.tau * turn)
        generator._spare_normal = radius * math.sin(math.tau * turn)
    return value


def _normal_blocks(generator: Generator, blocks: int, wide: bool) -> Array:
    """The same transform on blocks of 16 fractions: 8 for radii, and then 8 for angles."""
    fractions = _fractions(generator, 16 * blocks, wide).reshape(blocks, 2, 8)
    radius, angle = np.sqrt(-2 * np.log(1 - fractions[:, 0])), math.tau * fractions[:, 1]
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1).ravel()


def normal(out: Tensor, generator: Generator, mean: float, std: float) -> None:
    count, wide = out.numel(), out.dtype is float64
    if count < 16 or not out.is_contiguous():
        samples = np.array([_normal_single(generator) for _ in range(count)])
    else:
        samples = _normal_blocks(generator, count // 16, wide)
        if count % 16:  # the last 16 elements are made anew
            _draws(generator, count % 16 if out.dtype.itemsize > 2 else 0, wide)
            samples = np.concatenate([samples[: count - 16], _normal_blocks(generator, 1, wide)])
    _fill(out, samples * std + mean)


def integers(out: Tensor, generator: Generator, low: int, high: int, wide: bool) -> None:
    """From range(low, high). `wide` asks for 64 random bits for each."""
    draws = _draws(generator, out.numel(), wide)
    if high - low < 2**64:
        draws = draws % np.uint64(high - low) + np.uint64(low % 2**64)
    _fill(out, draws.astype(np.int64))


def bernoulli(out: Tensor, generator: Generator, chance: float) -> None:
    _fill(out, _fractions(generator, out.numel()) < chance)


def exponential(out: Tensor, generator: Generator, rate: float) -> None:
    _fill(out, -1 / rate * np.log1p(-_fractions(generator, out.numel())))


def shuffle(out: Tensor, generator: Generator, wide: bool) -> None:
    """Reorder the items of a contiguous int64 vector."""
    items = read(out).tolist()
    for place, draw in enumerate(_draws(generator, max(len(items) - 1, 0), wide).tolist()):
        other = place + draw % (len(items) - place)
        items[place], items[other] = items[other], items[place]
    write(out, items)


def categorical(out: Tensor, generator: Generator, weights: Tensor) -> None:
    """Fill each int64 row of `out` with indices, as likely as that row of `weights` says.

    Both matrices are contiguous. `weights` is float32 or float64, and may be overwritten.
    """
    sums = np.cumsum(read(weights), axis=1)
    rows = [np.searchsorted(row / row[-1], _fractions(generator, out.shape[1])) for row in sums]
    write(out, np.reshape(rows, out.shape))


# For these three, `out` and the parameters are contiguous float64 tensors of one shape. A
# parameter that is NaN gives NaN.


def _numpy_generator(generator: Generator) -> np.random.Generator:
    return np.random.default_rng(_draws(generator, 4, False))


def gamma(out: Tensor, generator: Generator, shapes: Tensor) -> None:
    """With scale 1. No shape is negative."""
    write(out, _numpy_generator(generator).standard_gamma(read(shapes)))


def poisson(out: Tensor, generator: Generator, rates: Tensor) -> None:
    """No rate is negative. One from 2^62 up is its own sample."""
    means = read(rates)
    usual = means < 2**62
    samples = _numpy_generator(generator).poisson(np.where(usual, means, 0))
    write(out, np.where(usual, samples, means))


def binomial(out: Tensor, generator: Generator, counts: Tensor, chances: Tensor) -> None:
    """No count is negative, and the chances are from 0 to 1."""
    trials, odds = read(counts), read(chances)
    usual = trials + odds < 2**62
    samples = _numpy_generator(generator).binomial(
        np.where(usual, trials, 0).astype(np.int64), np.where(usual, odds, 0)
    )
    write(out, np.where(usual, samples, trials * odds))


DISTRIBUTIONS: dict[str, Callable[..., None]] = {
    fill.__name__: fill
    for fill in (uniform, normal, integers, bernoulli, exponential, shuffle, categorical)
} | {"gamma": gamma, "poisson": poisson, "binomial": binomial}


def random(name: str, out: Tensor, generator: Generator | None, *parameters: Any) -> None:
    DISTRIBUTIONS[name](out, generator or default_generator, *parameters)
