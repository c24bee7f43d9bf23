"""Sums, means, products and counts."""

from __future__ import annotations

from tinytensor._cext import axes
from tinytensor._cext.dtypes import DType, bool_, int64, promote_types, uint8
from tinytensor._tensor import Tensor
from tinytensor.operators._dims import (
    computing_dtype,
    reduced_count,
    reduced_dims,
    total_dtype,
    with_dims,
)
from tinytensor.operators.declare import METHOD, Ints, StrictBool, composite, fused, primitive
from tinytensor.operators.scans import product_of_others


@primitive()
def sum(
    input: Tensor,
    dim: Ints | None = None,
    keepdim: StrictBool = False,
    *,
    dtype: DType | None = None,
) -> Tensor:
    """The total along `dim`, or of everything. The elements are converted to `dtype` first."""
    return axes.reduce("sum", "sum", input, dim, keepdim, dtype or total_dtype(input.dtype))


@sum.gradient
def _(grad: Tensor, input_shape: Ints, dim: Ints | None) -> Tensor:
    return with_dims(grad, input_shape, dim).expand(input_shape)


@composite(METHOD)
def sum_to_size(input: Tensor, size: Ints) -> Tensor:
    """Undo broadcasting: add up the elements that `size` would be stretched over."""
    return input if size and input.shape == size else _sum_to_size(input, size)


@primitive()
def _sum_to_size(input: Tensor, size: Ints) -> Tensor:
    return axes.sum_to_size(input, size, total_dtype(input.dtype))


_sum_to_size.gradient(lambda grad, input_shape: grad.expand(input_shape))


@composite()
def nansum(
    input: Tensor,
    dim: Ints | None = None,
    keepdim: StrictBool = False,
    *,
    dtype: DType | None = None,
) -> Tensor:
    """`sum`, with each NaN left out."""
    if input.dtype.is_complex:
        raise RuntimeError("nansum: is not defined for complex tensors")
    reduced_dims("nansum", dim, input.ndim)
    if input.dtype.is_floating_point:
        return _nansum(input, dim, keepdim, dtype or input.dtype)
    return sum(input, dim, keepdim, dtype=dtype)


@fused()
def _nansum(input: Tensor, dim: Ints | None, keepdim: bool, dtype: DType) -> Tensor:
    return sum(input.masked_fill(input != input, 0), dim, keepdim, dtype=dtype)


@_nansum.gradient
def _(grad: Tensor, input: Tensor, dim: Ints | None) -> Tensor:
    return with_dims(grad, input.shape, dim).where(input == input, 0)


def _check_averages(operator: str, dtype: DType) -> None:
    if not (dtype.is_floating_point or dtype.is_complex):
        raise RuntimeError(
            f"{operator}: needs a floating-point or complex dtype, got {dtype}; try .float()"
        )


@composite()
def mean(
    input: Tensor,
    dim: Ints | None = None,
    keepdim: StrictBool = False,
    *,
    dtype: DType | None = None,
) -> Tensor:
    """The average along `dim`, or of everything. That of no elements is NaN."""
    dtype = dtype or input.dtype
    _check_averages("mean", dtype)
    return _mean(input, dim, keepdim, dtype)


@fused()
def _mean(input: Tensor, dim: Ints | None, keepdim: bool, dtype: DType) -> Tensor:
    dims = reduced_dims("mean", dim, input.ndim)
    if promote_types(input.dtype, dtype) is not dtype:
        input = input.to(dtype)
    total = sum(input, dims, keepdim, dtype=computing_dtype(dtype))
    return (total / reduced_count(input.shape, dims)).to(dtype)


@_mean.gradient
def _(grad: Tensor, input_shape: Ints, dim: Ints | None) -> Tensor:
    return with_dims(grad / reduced_count(input_shape, dim), input_shape, dim).expand(input_shape)


@composite()
def nanmean(
    input: Tensor,
    dim: Ints | None = None,
    keepdim: StrictBool = False,
    *,
    dtype: DType | None = None,
) -> Tensor:
    """`mean`, with each NaN left out."""
    dtype = dtype or input.dtype
    _check_averages("nanmean", input.dtype)
    _check_averages("nanmean", dtype)
    reduced_dims("nanmean", dim, input.ndim)
    total = nansum(input, dim, keepdim, dtype=computing_dtype(dtype))
    return (total / sum(input == input, dim, keepdim)).to(dtype)


@primitive()
def prod(
    input: Tensor,
    dim: int | None = None,
    keepdim: StrictBool = False,
    *,
    dtype: DType | None = None,
) -> Tensor:
    """The product along `dim`, or of everything. The elements are converted to `dtype` first."""
    return axes.reduce("prod", "prod", input, dim, keepdim, dtype or total_dtype(input.dtype))


@prod.gradient
def _(grad: Tensor, input: Tensor, dim: int | None) -> Tensor:
    factors = input.to(promote_types(input.dtype, grad.dtype))
    if dim is None or input.ndim == 0:
        others = product_of_others(factors.reshape(-1), 0).view(input.shape)
    else:
        others = product_of_others(factors, dim)
    return with_dims(grad, input.shape, dim) * others.conj()


def _truth(operator: str, fold: str, input: Tensor, dim: Ints | None, keepdim: bool) -> Tensor:
    # Unlike other reductions, these take an empty list of dimensions at its word.
    if dim == ():
        input, dim, keepdim = input.unsqueeze(0), (0,), False
    result = axes.reduce(operator, fold, input, dim, keepdim, bool_)
    return result.to(uint8) if input.dtype is uint8 else result


@primitive()
def any(input: Tensor, dim: Ints | None = None, keepdim: StrictBool = False) -> Tensor:
    """Whether some element is not zero. The answer is bool, but uint8 for a uint8 input."""
    return _truth("any", "max", input, dim, keepdim)


@primitive()
def all(input: Tensor, dim: Ints | None = None, keepdim: StrictBool = False) -> Tensor:
    """Whether no element is zero. The answer is bool, but uint8 for a uint8 input."""
    return _truth("all", "min", input, dim, keepdim)


@primitive()
def count_nonzero(input: Tensor, dim: Ints | None = None) -> Tensor:
    """How many elements are not zero, along `dim` or in all."""
    flags = input if input.dtype is bool_ else input != 0
    return axes.reduce("count_nonzero", "sum", flags, dim, False, int64)
