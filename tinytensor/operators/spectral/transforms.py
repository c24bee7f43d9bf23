"""The transforms of `tinytensor.fft`. `fft` says what their arguments mean."""

from __future__ import annotations

from tinytensor._cext.dtypes import get_default_dtype
from tinytensor._tensor import Tensor
from tinytensor.operators._operands import is_inexact
from tinytensor.operators._precision import HALVES
from tinytensor.operators._shapes import distinct_dims, resized
from tinytensor.operators.declare import FUNCTIONS, HIDDEN, Ints, composite
from tinytensor.operators.spectral._primitives import _fourier, _half_to_real, _real_to_half

_POWERS = {None: 0, "backward": 0, "ortho": 0.5, "forward": 1}  # of a forward transform


def fit(input: Tensor, dim: int, length: int) -> Tensor:
    """Cut off, or filled up with zeros, to `length` along `dim`, which counts from the front."""
    missing = length - input.size(dim)
    if missing > 0:
        return FUNCTIONS["cat"]([input, input.new_zeros(resized(input.shape, dim, missing))], dim)
    return input.narrow(dim, 0, length) if missing else input


def _points(
    name: str, input: Tensor, sizes: Ints | None, dims: Ints | None, halved: bool
) -> dict[int, int]:
    """The number of points along each dimension that is transformed."""
    if dims is None:
        count = input.ndim if sizes is None else len(sizes)
        if count > input.ndim:
            raise RuntimeError(f"{name}: got {count} sizes for a {input.ndim}-d tensor")
        dims = range(-count, 0)
    if sizes is not None and len(sizes) != len(dims):
        raise RuntimeError(f"{name}: got {len(sizes)} sizes for {len(dims)} dimensions")
    if dims and input.ndim == 0:
        raise IndexError(f"{name}: a 0-d tensor has no dimension {dims[0]}")
    points, wrapped = {}, distinct_dims(name, dims, input.ndim)
    for dim, size in zip(wrapped, sizes or [-1] * len(dims), strict=True):
        if size == -1:
            size = 2 * (input.size(dim) - 1) if halved and dim == wrapped[-1] else input.size(dim)
        if size < 1:
            raise RuntimeError(f"{name}: needs at least 1 point along dimension {dim}, got {size}")
        points[dim] = size
    return points


def _transform(
    name: str, input: Tensor, sizes: Ints | None, dims: Ints | None, norm: str | None
) -> Tensor:
    """The letters of `name` before "fft" say which transform it is."""
    kind, name = name.partition("fft")[0], f"fft.{name}"
    from_real, to_real = kind in ("r", "ih"), kind in ("ir", "h")
    if not is_inexact(input.dtype):
        input = input.to(get_default_dtype())
    if input.dtype in HALVES or (from_real and input.dtype.is_complex):
        raise RuntimeError(f"{name}: is not defined for {input.dtype._name} tensors")
    if norm not in _POWERS:
        raise RuntimeError(f"{name}: norm must be 'backward', 'forward' or 'ortho', got {norm!r}")
    inverse = kind.startswith("i")
    power = 1 - _POWERS[norm] if inverse else _POWERS[norm]
    points = _points(name, input, sizes, dims, to_real)
    if not points:
        if from_real or to_real:
            raise RuntimeError(f"{name}: needs at least one dimension to transform")
        return input.to(input.dtype.to_complex(), copy=True)

    *others, last = points
    for dim, size in points.items():
        input = fit(input, dim, size // 2 + 1 if to_real and dim == last else size)
    order = (*sorted(others), last) if from_real or to_real else tuple(sorted(points))
    rank = len(order)
    trailing = tuple(range(input.ndim - rank, input.ndim))
    if order != trailing:
        input = input.movedim(order, trailing)
    # Conjugating the complex side turns a transform into the one of the other direction.
    if from_real:
        result = _real_to_half(input, rank, power)
        result = result.conj() if inverse else result
    elif to_real:
        input = input.to(input.dtype.to_complex())
        result = _half_to_real(input if inverse else input.conj(), rank, points[last], power)
    else:
        result = _fourier(input, rank, inverse, power)
    return result if order == trailing else result.movedim(trailing, order)


def _along_one(name: str, input: Tensor, n: int | None, dim: int, norm: str | None) -> Tensor:
    if n is not None and n < 1:
        raise RuntimeError(f"fft.{name}: needs at least 1 point, got {n}")
    return _transform(name, input, None if n is None else (n,), (dim,), norm)


@composite(HIDDEN)
def fft_fft(input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
    """The discrete Fourier transform along `dim`, after cutting or zero-filling it to `n` points.

    `norm` says which direction divides by `n`: "backward", the default, or "forward". With "ortho"
    both divide by its root.
    """
    return _along_one("fft", input, n, dim, norm)


@composite(HIDDEN)
def fft_fft2(
    input: Tensor, s: Ints | None = None, dim: Ints = (-2, -1), norm: str | None = None
) -> Tensor:
    """`fftn`, by default along the last two dimensions."""
    return _transform("fft2", input, s, dim, norm)


@composite(HIDDEN)
def fft_fftn(
    input: Tensor, s: Ints | None = None, dim: Ints | None = None, norm: str | None = None
) -> Tensor:
    """`fft` along several dimensions, of sizes `s`."""
    return _transform("fftn", input, s, dim, norm)


@composite(HIDDEN)
def fft_ifft(input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
    """The inverse of `fft`."""
    return _along_one("ifft", input, n, dim, norm)


@composite(HIDDEN)
def fft_ifft2(
    input: Tensor, s: Ints | None = None, dim: Ints = (-2, -1), norm: str | None = None
) -> Tensor:
    """`ifftn`, by default along the last two dimensions."""
    return _transform("ifft2", input, s, dim, norm)


@composite(HIDDEN)
def fft_ifftn(
    input: Tensor, s: Ints | None = None, dim: Ints | None = None, norm: str | None = None
) -> Tensor:
    """`ifft` along several dimensions, of sizes `s`."""
    return _transform("ifftn", input, s, dim, norm)


@composite(HIDDEN)
def fft_rfft(input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
    """`fft` of a real signal: only the `n // 2 + 1` frequencies that are not negative."""
    return _along_one("rfft", input, n, dim, norm)


@composite(HIDDEN)
def fft_rfft2(
    input: Tensor, s: Ints | None = None, dim: Ints = (-2, -1), norm: str | None = None
) -> Tensor:
    """`rfftn`, by default along the last two dimensions."""
    return _transform("rfft2", input, s, dim, norm)


@composite(HIDDEN)
def fft_rfftn(
    input: Tensor, s: Ints | None = None, dim: Ints | None = None, norm: str | None = None
) -> Tensor:
    """`rfft` along several dimensions, of sizes `s`. The last of them is the halved one."""
    return _transform("rfftn", input, s, dim, norm)


@composite(HIDDEN)
def fft_irfft(
    input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None
) -> Tensor:
    """The inverse of `rfft`. `n` is the length of the result, which is by default even."""
    return _along_one("irfft", input, n, dim, norm)


@composite(HIDDEN)
def fft_irfft2(
    input: Tensor, s: Ints | None = None, dim: Ints = (-2, -1), norm: str | None = None
) -> Tensor:
    """`irfftn`, by default along the last two dimensions."""
    return _transform("irfft2", input, s, dim, norm)


@composite(HIDDEN)
def fft_irfftn(
    input: Tensor, s: Ints | None = None, dim: Ints | None = None, norm: str | None = None
) -> Tensor:
    """`irfft` along several dimensions, of sizes `s`. The last of them is the halved one."""
    return _transform("irfftn", input, s, dim, norm)


@composite(HIDDEN)
def fft_hfft(input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None) -> Tensor:
    """`fft` of a signal with Hermitian symmetry, given by its first half. The result is real."""
    return _along_one("hfft", input, n, dim, norm)


@composite(HIDDEN)
def fft_hfft2(
    input: Tensor, s: Ints | None = None, dim: Ints = (-2, -1), norm: str | None = None
) -> Tensor:
    """`hfftn`, by default along the last two dimensions."""
    return _transform("hfft2", input, s, dim, norm)


@composite(HIDDEN)
def fft_hfftn(
    input: Tensor, s: Ints | None = None, dim: Ints | None = None, norm: str | None = None
) -> Tensor:
    """`hfft` along several dimensions, of sizes `s`. The last of them is the halved one."""
    return _transform("hfftn", input, s, dim, norm)


@composite(HIDDEN)
def fft_ihfft(
    input: Tensor, n: int | None = None, dim: int = -1, norm: str | None = None
) -> Tensor:
    """The inverse of `hfft`."""
    return _along_one("ihfft", input, n, dim, norm)


@composite(HIDDEN)
def fft_ihfft2(
    input: Tensor, s: Ints | None = None, dim: Ints = (-2, -1), norm: str | None = None
) -> Tensor:
    """`ihfftn`, by default along the last two dimensions."""
    return _transform("ihfft2", input, s, dim, norm)


@composite(HIDDEN)
def fft_ihfftn(
    input: Tensor, s: Ints | None = None, dim: Ints | None = None, norm: str | None = None
) -> Tensor:
    """`ihfft` along several dimensions, of sizes `s`. The last of them is the halved one."""
    return _transform("ihfftn", input, s, dim, norm)
