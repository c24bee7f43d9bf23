"""Fourier transforms on the cpu. Lines that the kernel cannot take whole are brought down to it."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tinytensor._cext import elementwise
from tinytensor._cext.dtypes import DType, complex64, int64
from tinytensor._cext.layout import allocate
from tinytensor._cext.simd import fft, fft_double
from tinytensor._tensor import Tensor
from tinytensor.devices.cpu.kernels import dense, new_like, routine
from tinytensor.devices.host import host_array
from tinytensor.devices.interface import Backend

_MOST_POINTS = 4096  # a vector's worth of lines this long fits in L2


@functools.lru_cache(256)
def _radices(count: int) -> tuple[int, ...] | None:
    """The factors of `count`, or None if one is too large."""
    found = []
    for radix in (4, 2, *range(3, fft.LARGEST_RADIX + 1, 2)):
        while count % radix == 0:
            found.append(radix)
            count //= radix
    return tuple(reversed(found)) if count == 1 else None


def _table(backend: Backend, values: Any, dtype: DType) -> Tensor:
    table = allocate(backend, np.shape(values), dtype)
    host_array(table)[...] = values
    return table


def _roots(turns: Any, count: int) -> Any:
    """exp(-2 pi i turns / count). Whole quarters are taken out first, so those roots are exact."""
    quarters, rest = np.divmod(4 * turns, count)
    return np.exp(rest * (-0.5j * np.pi / count)) * np.array([1, -1j, -1, 1j])[quarters % 4]


@functools.lru_cache(64)
def _plan(backend: Backend, points: int, length: int, dtype: DType) -> tuple[Tensor, ...]:
    radices = _radices(points) or ()
    places = np.append(np.arange(points).reshape(radices).T, points)
    roots = _table(backend, _roots(np.arange(length), length), dtype)
    return _table(backend, places, int64), _table(backend, radices, int64), roots


def _run(out: Tensor, input: Tensor, dim: int, inverse: bool, power: float) -> None:
    """One of the two may be real, if that one's last size is even."""
    length, dtype = (input if out.dtype.is_complex else out).size(dim), input.dtype.to_complex()
    points = length if out.dtype is input.dtype else length // 2
    places, radices, roots = _plan(out._backend, points, length, dtype)
    run = fft.run if dtype is complex64 else fft_double.run
    run(out, input, dim % out.ndim, places, radices, roots, inverse, length**-power)


@functools.lru_cache(4)
def _split(backend: Backend, length: int, dtype: DType, inverse: bool) -> Tensor:
    """The roots for a line that is laid out as a matrix, as nearly square as its factors allow."""
    rows = next(rows for rows in range(math.isqrt(length), 0, -1) if length % rows == 0)
    roots = _roots(np.arange(length // rows)[:, None] * np.arange(rows), length)
    return _table(backend, roots.conj() if inverse else roots, dtype)


@functools.lru_cache(4)
def _chirp(backend: Backend, length: int, dtype: DType, inverse: bool) -> tuple[Tensor, Tensor]:
    """exp(-pi i k^2 / length) as a column, and the spectrum of its conjugate over k and -k."""
    chirp = _roots(np.arange(length) ** 2 % (2 * length), 2 * length)[:, None]
    chirp = chirp.conj() if inverse else chirp
    gap = np.zeros(((1 << (2 * length - 2).bit_length()) - 2 * length + 1, 1))
    spectrum = np.fft.fft(np.concatenate([chirp, gap, chirp[:0:-1]]).conj(), axis=0)
    return _table(backend, chirp, dtype), _table(backend, spectrum, dtype)


def _convolve(out: Tensor, input: Tensor, inverse: bool, power: float) -> None:
    """Bluestein's transform of the middle of three dimensions, which may have any length.

    As 2jk = j^2 + k^2 - (k - j)^2, it is a convolution, and that can be padded to a power of 2.
    """
    outer, length, inner = out.shape
    chirp, spectrum = _chirp(out._backend, length, out.dtype, inverse)
    padded = out.new_zeros(outer, len(spectrum), inner)
    elementwise.copy(padded[:, :length], input * chirp)
    _transform(padded, padded, -2, False, 0)
    _transform(padded.mul_(spectrum), padded, -2, True, 1)
    elementwise.copy(out, padded[:, :length] * (chirp * length**-power))


def _transform(out: Tensor, input: Tensor, dim: int, inverse: bool, power: float) -> None:
    """Both are complex and contiguous, and may be the same. `dim` counts from the end."""
    length = out.size(dim)
    inner = math.prod(out.shape[dim:]) // length
    if _radices(length) is None:
        return _convolve(out.view(-1, length, inner), input.view(-1, length, inner), inverse, power)
    if length <= _MOST_POINTS:
        return _run(out, input, dim, inverse, power)
    # Bailey's four steps, on the line as a matrix: its columns, transpose, turn, and columns again.
    roots = _split(out._backend, length, out.dtype, inverse)
    columns, rows = roots.shape
    first, second = new_like(out).view(-1, rows, columns, inner), out.view(-1, columns, rows, inner)
    _transform(first, input.view(first.shape), -3, inverse, power)
    elementwise.copy(second, first.transpose(1, 2))
    _transform(second.mul_(roots.unsqueeze(-1)), second, -3, inverse, power)


def _packs(length: int) -> bool:
    """Whether a real line can go through the kernel as half as many complex points."""
    return length % 2 == 0 and length <= 2 * _MOST_POINTS and _radices(length) is not None


def _transform_each(out: Tensor, input: Tensor, dims: range, inverse: bool, power: float) -> None:
    for dim in dims:
        _transform(out, input, dim, inverse, power)
        input = out


@routine("fft")
def fourier(outs: Sequence[Tensor], input: Tensor, rank: int, inverse: bool, power: float) -> None:
    (out,) = outs
    if input.dtype is not out.dtype or not input.is_contiguous():
        elementwise.copy(out, input)
        input = out
    _transform_each(out, input, range(-1, -1 - rank, -1), inverse, power)


@routine("fft")
def real_to_half(outs: Sequence[Tensor], input: Tensor, rank: int, power: float) -> None:
    (out,) = outs
    if _packs(input.size(-1)):
        _run(out, dense(input), -1, False, power)
    else:
        whole = new_like(out, input.shape)
        fourier([whole], input, 1, False, power)
        elementwise.copy(out, whole[..., : out.size(-1)])
    _transform_each(out, out, range(-2, -1 - rank, -1), False, power)


@routine("fft")
def half_to_real(
    outs: Sequence[Tensor], input: Tensor, rank: int, length: int, power: float
) -> None:
    (out,) = outs
    half = dense(input)
    if rank > 1:
        source, half = half, new_like(half)
        _transform_each(half, source, range(-2, -1 - rank, -1), True, power)
    if _packs(length):
        return _run(out, half, -1, True, power)
    # The negative frequencies would add the conjugate of what the positive ones do.
    whole = half.new_zeros(out.shape)
    elementwise.copy(whole[..., : half.size(-1)], half)
    whole[..., 1 : (length + 1) // 2].mul_(2)
    _transform(whole, whole, -1, True, power)
    elementwise.copy(out, whole.real)
