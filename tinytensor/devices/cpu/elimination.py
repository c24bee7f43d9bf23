"""Small real matrices, and triangular systems of any size, on the cpu. The rest is LAPACK's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tinytensor._cext import elementwise
from tinytensor._cext.dtypes import float32, float64, int32, int64
from tinytensor._cext.layout import allocate
from tinytensor._cext.simd import elimination, elimination_double
from tinytensor._tensor import Tensor
from tinytensor.devices.cpu.kernels import new_like, routine
from tinytensor.devices.cpu.matmul import matmul

Outs = Sequence[Tensor]

_MODULES: dict[Any, Any] = {float32: elimination, float64: elimination_double}
_BLOCK = 48  # a triangle larger than this is cut in two, which turns most of it into a product


def _module(matrices: Tensor) -> Any:
    """The kernels that suit these matrices, or None."""
    fits = (
        matrices.numel() and max(matrices.size(-2), matrices.size(-1)) <= elimination.LARGEST_SIZE
    )
    return _MODULES.get(matrices.dtype) if fits else None


def _batch(matrices: Tensor) -> Tensor:
    """With one leading dimension. Of a result, this is always a view."""
    return matrices.unsqueeze(0) if matrices.ndim == 2 else matrices.flatten(0, -3)


@routine("linalg")
def check_info(outs: Outs, info: Tensor, operator: str, problem: str) -> Any:
    return NotImplemented if info.any() else None


@routine("linalg")
def cholesky(outs: Outs, matrices: Tensor) -> Any:
    if not (module := _module(matrices)):
        return NotImplemented
    module.upper_cholesky(_batch(outs[0]).mT, outs[1], _batch(matrices).mT)


@routine("linalg")
def lu_factor(outs: Outs, matrices: Tensor, pivot: bool) -> Any:
    if not pivot or not (module := _module(matrices)):
        return NotImplemented
    module.lu_factor(_batch(outs[0]), outs[1], outs[2], _batch(matrices))


def _factored(matrices: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    backend = matrices._backend
    pivots, info = (allocate(backend, matrices.shape[:end], int32) for end in (-1, -2))
    results = new_like(matrices).mT, pivots, info
    backend.routine("linalg.lu_factor", results, matrices, True)
    return results


@routine("linalg")
def det(outs: Outs, matrices: Tensor) -> Any:
    if not _module(matrices):
        return NotImplemented
    both, pivots, _ = _factored(matrices)
    unswapped = allocate(pivots._backend, pivots.shape[-1:], int32)
    pivots._backend.arange(unswapped, 1, 1)
    diagonals = both.diagonal(0, -2, -1)
    elementwise.copy(outs[0], diagonals.where(pivots == unswapped, -diagonals).prod(-1))


def _substitute(triangles: Tensor, values: Tensor, upper: bool, unit: bool) -> None:
    """In place: one half, its share of the other, and then that one."""
    size = triangles.size(-1)
    if size <= _BLOCK:
        return _MODULES[values.dtype].solve_triangular(values, triangles, values, upper, unit)
    halves = slice(size // 2), slice(size // 2, size)
    first, second = halves[::-1] if upper else halves
    solved, rest = values[:, first], values[:, second]
    _substitute(triangles[:, first, first], solved, upper, unit)
    share = new_like(rest)
    matmul(share, triangles[:, second, first], solved)
    _substitute(triangles[:, second, second], rest.sub_(share), upper, unit)


@routine("linalg")
def solve_triangular(outs: Outs, triangles: Tensor, values: Tensor, upper: bool, unit: bool) -> Any:
    if values.dtype not in _MODULES or values.numel() == 0:
        return NotImplemented
    out, triangles, values = _batch(outs[0]), _batch(triangles), _batch(values)
    if triangles.size(-1) <= _BLOCK:
        return _MODULES[values.dtype].solve_triangular(out, triangles, values, upper, unit)
    solutions = new_like(values)
    elementwise.copy(solutions, values)
    _substitute(triangles, solutions, upper, unit)
    elementwise.copy(out, solutions)


@routine("linalg")
def solve(outs: Outs, matrices: Tensor, values: Tensor) -> Any:
    if values.numel() and (module := _module(matrices)):
        return module.solve(_batch(outs[0]), outs[1], _batch(matrices), _batch(values))
    if values.dtype not in _MODULES or values.numel() == 0 or 4 * values.size(-1) < values.size(-2):
        return NotImplemented
    # With many right-hand sides, substitution is most of the work, and ours is the faster.
    both, pivots, info = _factored(_batch(matrices))
    order = allocate(both._backend, pivots.shape, int64)
    both._backend.routine("linalg.row_order", [order], pivots, both.size(-1), "solve")
    values = _batch(values)
    solutions = values.gather(1, order.unsqueeze(-1).expand(values.shape))
    _substitute(both, solutions, upper=False, unit=True)
    _substitute(both, solutions, upper=True, unit=False)
    elementwise.copy(_batch(outs[0]), solutions)
    elementwise.copy(outs[1].view(-1), info)
