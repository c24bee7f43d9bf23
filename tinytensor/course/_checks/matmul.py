"""Lesson 6: matrix products. Speed is reported but never graded: a busy machine would fail it."""

from __future__ import annotations

import math
import timeit
from collections.abc import Callable
from types import ModuleType
from typing import Any

import tinytensor as tt
from tinytensor import Tensor
from tinytensor.course._checks import (
    Rules,
    Spy,
    close,
    expect,
    perceptron,
    show,
    spirals,
    train,
    trial,
)
from tinytensor.devices import get_backend

_MARGIN = 4096  # elements on either side of an operand, so that most stray accesses land in them
_UNWRITTEN = 7777.0
_STRAY = f"An element that is still {_UNWRITTEN:g} was never written; nan was read from outside."


def _fenced(values: Tensor, fill: float, layout: str = "dense") -> Tensor:
    """A copy of `values` amid memory that holds `fill`."""
    if layout == "transposed":
        return _fenced(values.transpose(0, -1), fill).transpose(0, -1)
    step = 2 if layout == "sliced" else 1
    memory = tt.full((step * values.numel() + 2 * _MARGIN,), fill)
    return memory[_MARGIN:-_MARGIN:step].view(values.shape).copy_(values)


def _fills(
    function: Callable[..., Any], wanted: Tensor, args: Any, hint: str, layout: str = "dense"
) -> None:
    """`function(out, *args)` must write `wanted` to `out`, and nothing around it."""
    out = _fenced(tt.full(wanted.shape, _UNWRITTEN), _UNWRITTEN, layout)
    trial.call = f"{function.__name__}({', '.join(map(show, (out, *args)))})"
    with Rules(without="matmul mm bmm addmm einsum linear"):
        function(out, *args)
    if (out == _UNWRITTEN).any() or out.isnan().any():
        hint += f"\n{_STRAY}"
    close(out, wanted, hint, within=1e-3)
    out.fill_(_UNWRITTEN)
    memory = out.as_strided((out.untyped_storage().nbytes() // 4,), (1,), 0)
    strays = (memory != _UNWRITTEN).sum().item()
    expect(not strays, f"the result is right, but {strays} elements outside it were overwritten")


def _multiplies(function: Callable[..., Any], cases: list[Any]) -> None:
    for (*batch, m, k, n), layout, hint in cases:
        first = _fenced(tt.randn(*batch, m, k), math.nan, layout)
        second = _fenced(tt.randn(*batch, k, n), math.nan, layout)
        _fills(function, first @ second, (first, second), hint, layout)


def _speed(function: Callable[..., Any], size: int) -> str:
    out, first, second = tt.randn(3, size, size)

    def rate(run: Callable[[], object]) -> float:
        return 2e-9 * size**3 / min(timeit.repeat(run, number=1, repeat=3))

    ours, theirs = rate(lambda: function(out, first, second)), rate(lambda: first @ second)
    return f"{ours:.1f} GFLOP/s at size {size}, where the library has {theirs:.1f}"


_ANY_MATRICES = [
    ((4, 4, 4), "dense", "C starts as garbage, so each sum must start from 0."),
    ((3, 5, 7), "dense", "A is m x k, B is k x n and C is m x n."),
    ((5, 4, 3), "transposed", "These are transposed: use `down` and `across` of each matrix."),
    ((7, 9, 35), "sliced", "These have gaps: use `down` and `across` of each matrix."),
    ((2, 0, 3), "dense", "A sum of no terms is 0."),
]


def check_three_loops(work: ModuleType) -> str:
    _multiplies(work.ex6_kernels.run_three_loops, _ANY_MATRICES)
    return _speed(work.ex6_kernels.run_three_loops, 192)


def check_pack_panel(work: ModuleType) -> None:
    _, width = work.ex6_kernels.TILE
    values = tt.randn(5, 2 * width + 3)
    padded = tt.cat([values, tt.zeros(5, width)], 1)
    for left, layout, hint in [
        (0, "dense", "Row k of the panel starts at k * PANEL."),
        (width, "dense", "Column j of the panel is column left + j of B."),
        (width, "transposed", "B is transposed: use `down` and `across`."),
        (2 * width, "dense", "B has only 3 columns left, and the rest of each row must be 0."),
    ]:
        args = _fenced(values, math.nan, layout), left
        _fills(work.ex6_kernels.run_pack_panel, padded[:, left : left + width], args, hint)


def check_multiply_tile(work: ModuleType) -> None:
    height, width = work.ex6_kernels.TILE
    values, panel = tt.randn(2 * height + 1, 9), _fenced(tt.randn(9, width), math.nan)
    for top, layout, hint in [
        (0, "dense", "Start the sums from splat(0), and add splat(A[i, k]) * row k of the panel."),
        (height, "dense", "Row i of the tile comes from row top + i of A."),
        (height, "transposed", "A is transposed: use `down` and `across`."),
        (2 * height, "dense", "A has only one row left, which must stand in for the others."),
    ]:
        rows = tt.arange(top, top + height).clamp(max=len(values) - 1)
        args = _fenced(values, math.nan, layout), top, panel
        _fills(work.ex6_kernels.run_multiply_tile, values[rows] @ panel, args, hint)


def check_tiled(work: ModuleType) -> str:
    height, width = work.ex6_kernels.TILE
    cases = [
        ((height, 8, width), "dense", "This is exactly one tile."),
        ((3 * height, 8, 2 * width), "dense", "These are whole tiles: mind `top` and `left`."),
        ((height + 1, 8, width), "dense", "The last tile has one row."),
        ((height, 8, width + 1), "dense", "The last panel has one column."),
        ((13, 700, 2 * width + 5), "dense", "A panel needs room for all the rows of B."),
    ]
    _multiplies(work.ex6_kernels.run_tiled, cases + _ANY_MATRICES)
    return _speed(work.ex6_kernels.run_tiled, 384)


def check_backend_matmul(work: ModuleType) -> None:
    cases = [
        ((3, 4, 5), "dense", "With no leading dimension, it is one call of the kernel."),
        ((2, 3, 4, 5), "dense", "Call the kernel for each matrix of the batch."),
        (
            (2, 3, 4, 5, 6),
            "transposed",
            "`reshape` may copy, and then `out` never sees the result.",
        ),
    ]
    _multiplies(work.backend_matmul, cases)


def check_training(work: ModuleType) -> str:
    kernels, cpu = work.ex6_kernels, get_backend("cpu")
    kernel, out = kernels.run_tiled, tt.zeros(2, 2)
    kernel_spy, method_spy = Spy(kernel), Spy(work.backend_matmul)
    for module in (kernels, work):  # the student may have imported the function by its name
        vars(module)["run_tiled"] = lambda out, *_: out.fill_(_UNWRITTEN)
    trial.call = "backend_matmul, with a marker in the place of run_tiled"
    work.backend_matmul(out, tt.ones(2, 2), tt.ones(2, 2))
    expect((out == _UNWRITTEN).all(), "the result does not come from ex6_kernels.run_tiled")

    for module in (kernels, work):
        vars(module)["run_tiled"] = kernel_spy
    # With no fused kernel for `linear`, every product reaches `matmul`.
    vars(cpu).update(matmul=method_spy, kernels={})
    outcome = train(perceptron(), spirals(), 80)
    expect(
        kernel_spy.calls >= method_spy.calls >= 8 * 80,
        f"of {method_spy.calls} products, your kernel computed {kernel_spy.calls}",
    )
    return f"your Cython computed all {method_spy.calls} products, and {outcome}"
