"""Variance, standard deviation and logsumexp."""

from __future__ import annotations

import math
import warnings
from typing import Any

from tinytensor._cext.dtypes import get_default_dtype
from tinytensor._tensor import Tensor
from tinytensor.operators._dims import (
    computing_dtype,
    reduced_count,
    reduced_dims,
    with_dims,
)
from tinytensor.operators.declare import FUNCTION, Ints, StrictBool, composite, fused, primitive


@fused()
def _variance(input: Tensor, dim: Ints, keepdim: bool, divisor: float, root: bool) -> Tensor:
    """Two passes: the mean of the squares minus the square of the mean would cancel."""
    wide = input.to(computing_dtype(input.dtype))
    deviations = wide - wide.mean(dim, keepdim=True)
    deviations = (deviations - deviations.mean(dim, keepdim=True)).abs()  # the first was rounded
    result = (deviations * deviations).sum(dim, keepdim) / divisor
    return (result.sqrt() if root else result).to(input.dtype.to_real())


@_variance.gradient
def _(grad: Tensor, input: Tensor, dim: Ints, divisor: float, root: bool, result: Tensor) -> Tensor:
    if root:  # the root has a corner at 0, where the gradient is taken to be 0
        flat = result == 0
        grad = (grad / (2 * result.masked_fill(flat, 1))).masked_fill(flat, 0)
    deviations = input - input.mean(dim, keepdim=True)
    if divisor == 0:
        return with_dims(grad, input.shape, dim) * (deviations.abs() * math.inf)
    return with_dims(grad * (2 / divisor), input.shape, dim) * deviations


def _spread(
    operator: str, input: Tensor, dim: Any, unbiased: Any, keepdim: bool, correction: float | None
) -> Any:
    """`dim` may be the `unbiased` of the old form `var(input, False)`."""
    if type(dim) is bool and unbiased is None:
        dim, unbiased = None, dim
    if unbiased is not None and correction is not None:
        raise TypeError(f"{operator}: takes 'unbiased' or 'correction', not both")
    if not (input.dtype.is_floating_point or input.dtype.is_complex):
        raise RuntimeError(
            f"{operator}: needs a floating-point or complex tensor, got {input.dtype}; try .float()"
        )
    dims = reduced_dims(operator, tuple(dim) if isinstance(dim, (list, tuple)) else dim, input.ndim)
    count = reduced_count(input.shape, dims)
    divisor = count - (unbiased is not False if correction is None else correction)
    if divisor <= 0:
        warnings.warn(
            f"{operator}: {count} elements leave no degrees of freedom after the correction",
            stacklevel=3,
        )
    result = _variance(input, dims, keepdim, max(divisor, 0), operator.startswith("std"))
    return (result, input.mean(dims, keepdim)) if operator.endswith("mean") else result


@composite()
def var(
    input: Tensor,
    dim: Any = None,
    unbiased: StrictBool | None = None,
    keepdim: StrictBool = False,
    *,
    correction: float | None = None,
) -> Tensor:
    """The squared distances from the mean, summed and divided by `n - correction`.

    The correction is 1 unless it is given, or `unbiased` is False.
    """
    return _spread("var", input, dim, unbiased, keepdim, correction)


@composite()
def std(
    input: Tensor,
    dim: Any = None,
    unbiased: StrictBool | None = None,
    keepdim: StrictBool = False,
    *,
    correction: float | None = None,
) -> Tensor:
    """The square root of `var`."""
    return _spread("std", input, dim, unbiased, keepdim, correction)


@composite(FUNCTION)
def var_mean(
    input: Tensor,
    dim: Any = None,
    unbiased: StrictBool | None = None,
    keepdim: StrictBool = False,
    *,
    correction: float | None = None,
) -> tuple[Tensor, Tensor]:
    """`var` and `mean`, as a pair."""
    return _spread("var_mean", input, dim, unbiased, keepdim, correction)


@composite(FUNCTION)
def std_mean(
    input: Tensor,
    dim: Any = None,
    unbiased: StrictBool | None = None,
    keepdim: StrictBool = False,
    *,
    correction: float | None = None,
) -> tuple[Tensor, Tensor]:
    """`std` and `mean`, as a pair."""
    return _spread("std_mean", input, dim, unbiased, keepdim, correction)


@primitive()
def logsumexp(input: Tensor, dim: Ints, keepdim: StrictBool = False) -> Tensor:
    """`log(sum(exp(input)))` along `dim`, even where `exp` alone would overflow."""
    dims = reduced_dims("logsumexp", dim, input.ndim)
    inexact = input.dtype.is_floating_point or input.dtype.is_complex
    dtype = input.dtype if inexact else get_default_dtype()
    wide = input.to(computing_dtype(dtype))
    if input.numel() == 0:
        return wide.sum(dims, keepdim).log().to(dtype)
    peak = (wide.real if dtype.is_complex else wide).amax(dims, keepdim=True)
    peak = peak.nan_to_num(0, 0, 0)  # infinity minus itself would be NaN
    total = (wide - peak).exp_().sum(dims, keepdim)
    return total.log_().add_(peak.view(total.shape)).to(dtype)


@logsumexp.gradient
def _(grad: Tensor, input: Tensor, dim: Ints, result: Tensor) -> Tensor:
    grad, result = with_dims(grad, input.shape, dim), with_dims(result, input.shape, dim)
    if input.dtype.is_complex:
        return grad * (input - result).exp().conj()
    # The result was rounded, and far from 0 that matters: so make the shares add up to 1.
    # A line that is all -inf has no shares.
    shares = (input - result.masked_fill(result == -math.inf, 0)).exp_()
    total = shares.sum(dim, keepdim=True)
    return shares * (grad / total.where(result.isfinite(), 1))
