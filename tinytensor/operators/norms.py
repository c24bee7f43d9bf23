"""Lengths of vectors, and the distances and angles that follow from them."""

from __future__ import annotations

import math
from typing import Any

from tinytensor._cext.dtypes import DType, promote_types
from tinytensor._cext.signature import as_number
from tinytensor._tensor import Tensor
from tinytensor.operators._dims import (
    Dims,
    computing_dtype,
    reduced_count,
    reduced_dims,
    with_dims,
)
from tinytensor.operators._operands import is_inexact
from tinytensor.operators.declare import FUNCTION, FUNCTIONS, NN, Ints, StrictBool, composite, fused


@fused()
def _vector_norm(input: Tensor, p: float, dim: Ints, keepdim: bool) -> Tensor:
    dtype = input.dtype.to_real()
    if p == 0:
        return (input != 0).sum(dim, keepdim).to(dtype)
    sizes = input.abs()
    if p == 1 or input.numel() == 0:
        return sizes.sum(dim, keepdim)
    if math.isinf(p):
        return sizes.amax(dim, keepdim) if p > 0 else sizes.amin(dim, keepdim)
    # In units of the size that counts most, no power overflows and their sum is at least 1.
    sizes = sizes.to(computing_dtype(dtype))
    unit = sizes.amax(dim, keepdim=True) if p > 0 else sizes.amin(dim, keepdim=True)
    unit = unit.masked_fill((unit == 0) | (unit == math.inf), 1)
    length = ((sizes / unit) ** p).sum(dim, keepdim) ** (1 / p)
    return (length * unit.view(length.shape)).to(dtype)


@_vector_norm.gradient
def norm_gradient(grad: Tensor, input: Tensor, p: float, dim: Ints, result: Tensor) -> Tensor:
    """Where the norm has a corner, at a zero, its gradient is taken to be 0."""
    grad, length = with_dims(grad, input.shape, dim), with_dims(result, input.shape, dim)
    if p == 0:
        return input.new_zeros(input.shape)
    if p == 1:
        return grad * input.sgn()
    if p == 2:
        return grad * (input / length.masked_fill(length == 0, math.inf))
    if math.isinf(p):
        chosen = (input.abs() == length) | (input != input)
        return grad / chosen.sum(dim, keepdim=True) * chosen * input.sgn()
    corner = (input == 0) | (length == 0)
    shares = input.abs().masked_fill(corner, 1) / length.masked_fill(length == 0, 1)
    return grad * (input.sgn() * shares ** (p - 1)).masked_fill(corner, 0)


def vector_norm(operator: str, input: Tensor, p: float, dim: Dims, keepdim: bool) -> Tensor:
    """The p-norm along `dim`, on behalf of a public operator."""
    if not is_inexact(input.dtype):
        raise RuntimeError(
            f"{operator}: needs a floating-point or complex tensor, got {input.dtype}; try .float()"
        )
    dims = reduced_dims(operator, dim, input.ndim)
    if (p < 0 or p == math.inf) and reduced_count(input.shape, dims) == 0:
        raise RuntimeError(f"{operator}: the norm of order {p} of no elements is not defined")
    return _vector_norm(input, p, dims, keepdim)


def as_order(operator: str, p: Any) -> float:
    """The order of a norm as a Python number."""
    number = as_number(p.item() if isinstance(p, Tensor) else p)
    if number is None or isinstance(number, complex):
        error = TypeError if number is None else RuntimeError
        raise error(f"{operator}: the order must be a real number, got {p!r}")
    return number


def widened(operator: str, input: Tensor, dtype: DType | None) -> Tensor:
    """`input` in the `dtype` that a norm was asked to compute in."""
    if dtype is None or not is_inexact(input.dtype):
        return input
    if promote_types(input.dtype, dtype) is not dtype or dtype.is_complex != input.dtype.is_complex:
        raise RuntimeError(
            f"{operator}: dtype must be {input.dtype} or a wider form of it, got {dtype}"
        )
    return input.to(dtype)


@composite()
def norm(
    input: Tensor,
    p: Any = "fro",
    dim: Ints | None = None,
    keepdim: StrictBool = False,
    dtype: DType | None = None,
) -> Tensor:
    """`sum(abs(input) ** p) ** (1 / p)` along `dim`, or of everything. "fro" means 2.

    An infinite `p` gives the largest or smallest magnitude, and 0 counts what is not zero. "nuc"
    gives the sum of a matrix's singular values.
    """
    input = widened("norm", input, dtype)
    if not isinstance(p, str):
        return vector_norm("norm", input, 2 if p is None else as_order("norm", p), dim, keepdim)
    if p == "fro":
        return vector_norm("norm", input, 2, dim, keepdim)
    if p != "nuc":
        raise RuntimeError(f"norm: the order must be 'fro', 'nuc' or a number, got {p!r}")
    return FUNCTIONS["nuclear_norm"](
        input, tuple(range(input.ndim)) if dim is None else dim, keepdim
    )


@composite()
def dist(input: Tensor, other: Tensor, p: float = 2) -> Tensor:
    """The p-norm of `input - other`."""
    return vector_norm("dist", input - other, p, None, False)


@composite(NN)
def normalize(input: Tensor, p: float = 2.0, dim: Ints | None = (1,), eps: float = 1e-12) -> Tensor:
    """Divide each vector along `dim` by its p-norm, or by `eps` if that is larger."""
    return input / vector_norm("normalize", input, p, dim, True).clamp_min(eps)


@composite(FUNCTION | NN)
def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    """The cosine of the angle between vectors along `dim`. A length counts as at least `eps`."""
    dtype = promote_types(x1.dtype, x2.dtype)
    if not dtype.is_floating_point:
        raise RuntimeError(f"cosine_similarity: needs floating-point tensors, got {dtype}")
    if eps < 0:
        raise RuntimeError(f"cosine_similarity: eps must not be negative, got {eps}")
    first, second = (
        side / vector_norm("cosine_similarity", side, 2, dim, True).clamp_min(eps)
        for side in FUNCTIONS["broadcast_tensors"](x1.to(dtype), x2.to(dtype))
    )
    return (first * second).sum(dim)


@composite(FUNCTION | NN)
def pairwise_distance(
    x1: Tensor, x2: Tensor, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False
) -> Tensor:
    """The p-norm of `x1 - x2 + eps` along the last dimension."""
    return vector_norm("pairwise_distance", x1 - x2 + float(eps), p, -1, keepdim)
