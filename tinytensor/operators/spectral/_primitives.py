"""The three Fourier transforms that the others are made of.

Each works along the last `rank` dimensions, and divides its sums by the number of points raised to
`power`, which is 0, 0.5 or 1. The spectrum of a real signal is symmetric, so along the last
dimension only `length // 2 + 1` frequencies of it are kept: the *half* spectrum.
"""

from __future__ import annotations

from typing import Any

from tinytensor._cext.dtypes import DType
from tinytensor._tensor import Tensor
from tinytensor.operators.declare import primitive


def _run(routine: str, input: Tensor, length: int, dtype: DType, *arguments: Any) -> Tensor:
    result = input.new_empty((*input.shape[:-1], length), dtype=dtype)
    if result.numel():
        input._backend.routine(f"fft.{routine}", [result], input, *arguments)
    return result


@primitive()
def _fourier(input: Tensor, rank: int, inverse: bool, power: float) -> Tensor:
    return _run("fourier", input, input.size(-1), input.dtype.to_complex(), rank, inverse, power)


@_fourier.gradient
def _(grad: Tensor, rank: int, inverse: bool, power: float, input_dtype: DType) -> Tensor:
    result = _fourier(grad, rank, not inverse, power)
    return result if input_dtype.is_complex else result.real


@primitive()
def _real_to_half(input: Tensor, rank: int, power: float) -> Tensor:
    return _run(
        "real_to_half", input, input.size(-1) // 2 + 1, input.dtype.to_complex(), rank, power
    )


@primitive()
def _half_to_real(input: Tensor, rank: int, length: int, power: float) -> Tensor:
    return _run("half_to_real", input, length, input.dtype.to_real(), rank, length, power)


def _multiplicities(half: Tensor, length: int) -> Tensor:
    """How many frequencies of the whole spectrum each one of the half stands for."""
    counts = half.new_ones(half.size(-1), dtype=half.dtype.to_real())
    counts[1 : (length + 1) // 2] = 2
    return counts


@_real_to_half.gradient
def _(grad: Tensor, rank: int, power: float, input_shape: tuple[int, ...]) -> Tensor:
    length = input_shape[-1]
    return _half_to_real(grad * _multiplicities(grad, length).reciprocal(), rank, length, power)


@_half_to_real.gradient
def _(grad: Tensor, rank: int, length: int, power: float) -> Tensor:
    half = _real_to_half(grad, rank, power)
    return half * _multiplicities(half, length)
