"""Reductions and scans on the cpu."""

from __future__ import annotations

import importlib

from tinytensor._cext import axes, lines
from tinytensor._cext import reduce as folding
from tinytensor._cext.dtypes import DType
from tinytensor._tensor import Tensor
from tinytensor.devices.cpu.kernels import kernel

# Each module registers its inner loops. The vector ones replace their portable twins.
for _loops in ("folds",):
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
