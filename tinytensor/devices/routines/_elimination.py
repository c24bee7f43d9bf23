"""Gaussian elimination in array arithmetic, one step at a time for a whole batch.

The libraries lack batched forms of these, and answer one bad matrix with an error for the whole
batch. These go on to the end, as LAPACK does, so that the caller can tell where it went wrong.
"""

from __future__ import annotations

import math
from typing import Any

from tinytensor.devices.routines import Array


def diagonals(matrices: Array) -> Array:
    return matrices.diagonal(0, -2, -1)


def first_flagged(numpy: Any, flags: Array) -> Array:
    """LAPACK's `info`: the place of the first true flag in each row, from 1, or 0 if none is."""
    if flags.shape[-1] == 0:
        return numpy.zeros(flags.shape[:-1], "int32")
    return (flags.argmax(-1) + 1) * flags.any(-1)


def substitute(triangles: Array, values: Array, upper: bool, unit: bool) -> None:
    """Solve triangular systems in place: one half, its share of the other, and then that one."""
    size = triangles.shape[-1]
    if size == 1 and not unit:
        values /= triangles
    elif size > 1:
        halves = slice(size // 2), slice(size // 2, size)
        first, second = halves[::-1] if upper else halves
        substitute(triangles[..., first, first], values[..., first, :], upper, unit)
        values[..., second, :] -= triangles[..., second, first] @ values[..., first, :]
        substitute(triangles[..., second, second], values[..., second, :], upper, unit)


def lu(numpy: Any, matrices: Array, pivot: bool) -> tuple[Array, Array]:
    """Both factors in one matrix, and the row that each step swapped in, counted from 0."""
    *batch, rows, columns = matrices.shape
    work = matrices.reshape(math.prod(batch), rows, columns).copy()
    swaps, everyone = numpy.empty((len(work), min(rows, columns)), "int32"), numpy.arange(len(work))
    for step in range(min(rows, columns)):
        # Crout's order: a row and a column are brought up to date only when their turn comes.
        column, done = work[:, step:, step], slice(step)
        column -= (work[:, step:, done] @ work[:, done, step, None])[..., 0]
        sizes = abs(column.real) + abs(column.imag) if work.dtype.kind == "c" else abs(column)
        swaps[:, step] = best = step + sizes.argmax(-1) * pivot
        work[everyone, best], work[:, step] = work[:, step].copy(), work[everyone, best]
        column[:, 1:] /= numpy.where(column[:, :1] == 0, 1, column[:, :1])
        work[:, step, step + 1 :] -= (work[:, step, None, done] @ work[:, done, step + 1 :])[:, 0]
    return work.reshape(matrices.shape), swaps.reshape(*batch, min(rows, columns))


def cholesky(numpy: Any, matrices: Array) -> Array:
    """From the first pivot that is not positive on, a matrix's columns stay as they are."""
    work = numpy.tril(matrices)
    healthy = numpy.ones((*work.shape[:-2], 1), "bool")
    for step in range(work.shape[-1]):
        column = work[..., step:, step]
        taken = work[..., step:, :step] @ work[..., step, :step, None].conj()
        column -= numpy.where(healthy, taken[..., 0], 0)
        column[..., 0] = column[..., 0].real
        healthy &= column[..., :1].real > 0
        column /= numpy.where(healthy, numpy.sqrt(column[..., :1].real), 1)
    return work
