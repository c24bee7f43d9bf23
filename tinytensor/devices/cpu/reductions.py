"""Reductions and scans on the cpu."""

from __future__ import annotations

import importlib
from typing import Any

from tinytensor._cext import axes, lines
from tinytensor._cext import reduce as folding
from tinytensor._cext.dtypes import DType, float64
from tinytensor._tensor import Tensor
from tinytensor.devices.cpu.kernels import kernel

# Each module registers its inner loops.
for _loops in ("folds", "simd.vector_folds"):
    importlib.import_module(f"tinytensor._cext.{_loops}")

reduce = folding.reduce


def arg_reduce(name: str, out: Tensor, input: Tensor, dim: int) -> None:
    lines.run("arg " + name, None, out, input, dim)


def scan(name: str, out: Tensor, input: Tensor, dim: int) -> None:
    lines.run("running " + name, out, None, input, dim)


@kernel
def mean(input: Tensor, dim: tuple[int, ...] | None, keepdim: bool, dtype: DType) -> Tensor:
    out = axes.allocate_reduced("mean", input, dim, dtype)
    folding.mean(out, input)
    return axes.settle(out, dim, keepdim)


@kernel
def variance(input: Tensor, dim: tuple[int, ...], keepdim: bool, divisor: float, root: bool) -> Any:
    if input.dtype.is_complex:
        return NotImplemented
    centres = axes.allocate_reduced("var", input, dim, float64)
    out = axes.allocate_reduced("var", input, dim, input.dtype)
    folding.mean(centres, input)
    folding.spread(out, input, centres, divisor, root)
    return axes.settle(out, dim, keepdim)


@kernel
def vector_norm(input: Tensor, p: float, dim: tuple[int, ...], keepdim: bool) -> Any:
    if p != 2 or input.dtype.is_complex:
        return NotImplemented
    out = axes.allocate_reduced("norm", input, dim, input.dtype)
    folding.spread(out, input, None, 1, True)
    return axes.settle(out, dim, keepdim)
