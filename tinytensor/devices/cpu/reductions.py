"""Reductions and scans on the cpu."""

from __future__ import annotations

import importlib
from typing import Any

from tinytensor._cext import axes, layout, lines, scans
from tinytensor._cext import reduce as folding
from tinytensor._cext.dtypes import DType, float32, float64, int64
from tinytensor._tensor import Tensor
from tinytensor.devices.cpu.kernels import kernel, new_like

# Each module registers its inner loops.
for _loops in ("simd.folds", "simd.vector_folds"):
    importlib.import_module(f"tinytensor._cext.{_loops}")

reduce = folding.reduce


def arg_reduce(name: str, out: Tensor, input: Tensor, dim: int) -> None:
    lines.run("arg " + name, None, out, input, dim)


def scan(name: str, out: Tensor, input: Tensor, dim: int) -> None:
    lines.run("running " + name, out, None, input, dim)


@kernel
def running_extreme(input: Tensor, dim: int, largest: bool) -> tuple[Tensor, Tensor]:
    values, indices = new_like(input), layout.allocate(input._backend, input.shape, int64)
    lines.run("running max" if largest else "running min", values, indices, input, dim)
    return values, indices


@kernel
def running_logsumexp(input: Tensor, dim: int) -> Any:
    if input.dtype.is_complex:
        return NotImplemented
    totals = new_like(input)
    lines.run("running logsumexp", totals, None, input, dim)
    return totals


@kernel
def discounted_sums(terms: Tensor, factors: Tensor, dim: int) -> Any:
    if terms.dtype is not factors.dtype or terms.dtype not in (float32, float64):
        return NotImplemented
    sums = new_like(terms)
    if sums.numel():
        scans.discounted_sums(sums, terms, factors, dim)
    return sums


@kernel
def nansum(input: Tensor, dim: tuple[int, ...] | None, keepdim: bool, dtype: DType) -> Any:
    if not dtype.is_floating_point:
        return NotImplemented
    return axes.reduce("nansum", "nansum", input, dim, keepdim, dtype)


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
