"""Sequences, random numbers and dropout."""

from __future__ import annotations

from typing import Any

from tinytensor._cext import distributions, sequences
from tinytensor._cext.simd import dropout
from tinytensor._tensor import Tensor
from tinytensor.devices.cpu.kernels import all_float32, kernel
from tinytensor.devices.generator import Generator, default_generator

arange = sequences.arange


def random(name: str, out: Tensor, generator: Generator | None, *parameters: Any) -> None:
    getattr(distributions, name)(out, generator or default_generator, *parameters)


@kernel
def scale_kept(input: Tensor, mask: Tensor, keep: float) -> Tensor:
    return dropout.scale_kept(input, mask, keep) if all_float32(input) else NotImplemented
