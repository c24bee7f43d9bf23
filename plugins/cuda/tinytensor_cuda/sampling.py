"""Random numbers and `arange`. `devices/reference/random.py` defines the names."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from tinytensor._cext import dtypes
from tinytensor._cext.layout import allocate, allocate_like, is_dense
from tinytensor._tensor import Tensor
from tinytensor.devices.generator import CounterGenerator
from tinytensor_cuda import indexing, maps, reductions, sorting
from tinytensor_cuda.launch import BLOCK, blocks_for, c_type, kernel

Seed = tuple[int, int]


def arange(out: Tensor, start: int | float, step: int | float) -> None:
    signature, number = "P q q d d", "double"
    if isinstance(start, int) and isinstance(step, int):
        signature, number, start, step = "P q q Q Q", "u64", start % 2**64, step % 2**64
    count, stride = out.numel(), out.stride(0) if out.ndim else 0
    run = kernel("random.cu", "arange", signature, out.dtype, number)
    run(out._backend, blocks_for(count), BLOCK, out, stride, count, start, step)


def _draw(name: str, wide: bool, out: Tensor, seed: Seed, fields: str, *values: Any) -> None:
    """`wide` says that a sample takes 64 bits. `fields` packs the distribution's struct."""
    dense, count = out if is_dense(out) else allocate_like(out), out.numel()
    run = kernel(
        "random.cu", "draw", f"QQ {fields} P q", f"{name}_<{c_type(out.dtype)}>", out.dtype
    )
    grid = blocks_for(count, BLOCK * (2 if wide else 4))
    run(out._backend, grid, BLOCK, *seed, *values, dense, count)
    if dense is not out:
        maps.copy(out, dense)


def _draw_floats(name: str, out: Tensor, seed: Seed, *parameters: float) -> None:
    _draw(name, out.dtype is dtypes.float64, out, seed, "d" * len(parameters), *parameters)


def _integers(out: Tensor, seed: Seed, low: int, high: int, wide: bool = True) -> None:
    _draw("integers", True, out, seed, "QQ", low % 2**64, (high - low) % 2**64)


def _bernoulli(out: Tensor, seed: Seed, chance: float) -> None:
    _draw("bernoulli", False, out, seed, "Q", round(chance * 2**32))


def _shuffle(out: Tensor, seed: Seed, wide: bool) -> None:
    """Sort by random keys. With 64 bits, a tie is too rare to matter."""
    keys, ordered, order = allocate_like(out), allocate_like(out), allocate_like(out)
    _integers(keys, seed, 0, 2**64)
    sorting.sort(ordered, order, keys, 0, False)
    indexing.gather(out, maps.dense_copy(out), 0, order)


def _categorical(out: Tensor, seed: Seed, weights: Tensor) -> None:
    backend, count = out._backend, out.numel()
    sums = allocate(backend, weights.shape, dtypes.float64)
    reductions.scan("sum", sums, weights, 1)
    run = kernel("random.cu", "categorical", "QQ P q q P q")
    run(backend, blocks_for(count), BLOCK, *seed, out, count, out.shape[1], sums, sums.shape[1])


def _draw_each(name: str, out: Tensor, seed: Seed, *parameters: Tensor) -> None:
    run, count = kernel("rejection.cu", "draw_each", "QQ P q P P", f"{name}_"), out.numel()
    run(out._backend, blocks_for(count), BLOCK, *seed, out, count, parameters[0], parameters[-1])


DISTRIBUTIONS: dict[str, Callable[..., None]] = {
    "uniform": functools.partial(_draw_floats, "uniform"),
    "normal": functools.partial(_draw_floats, "normal"),
    "exponential": lambda out, seed, rate: _draw_floats("exponential", out, seed, 1 / rate),
    "integers": _integers,
    "bernoulli": _bernoulli,
    "shuffle": _shuffle,
    "categorical": _categorical,
    **{name: functools.partial(_draw_each, name) for name in ("gamma", "poisson", "binomial")},
}


def random(name: str, out: Tensor, generator: CounterGenerator | None, *parameters: Any) -> None:
    if out.numel():
        backend: Any = out._backend
        DISTRIBUTIONS[name](out, (generator or backend.generator).advance(), *parameters)
