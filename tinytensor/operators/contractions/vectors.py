"""Products in which little or nothing is summed."""

from __future__ import annotations

from tinytensor._cext.dtypes import bool_, promote_types
from tinytensor._cext.tensor import wrap_dim
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Number
from tinytensor.operators._operands import check_holds, check_same_dtype, is_inexact
from tinytensor.operators._precision import widen
from tinytensor.operators._shapes import common_shape
from tinytensor.operators.declare import FUNCTION, FUNCTIONS, HIDDEN, IN_PLACE, METHOD, composite
from tinytensor.operators.products import check_factors, scaled_sum


@composite()
def kron(input: Tensor, other: Tensor) -> Tensor:
    """The Kronecker product: a copy of `other` in place of each element of `input`, times it."""
    rank = max(input.ndim, other.ndim)
    ones, twos = ((1,) * (rank - t.ndim) + t.shape for t in (input, other))
    blocks = input.reshape([n for size in ones for n in (size, 1)])
    within = other.reshape([n for size in twos for n in (1, size)])
    return (blocks * within).reshape([a * b for a, b in zip(ones, twos, strict=True)]).contiguous()


@composite(FUNCTION | METHOD | IN_PLACE)
def addr(
    input: Tensor, vec1: Tensor, vec2: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    """`beta * input + alpha * outer(vec1, vec2)`."""
    if vec1.ndim != 1 or vec2.ndim != 1:
        raise RuntimeError(f"addr: takes two vectors, got {vec1.ndim}-d and {vec2.ndim}-d tensors")
    dtype = promote_types(input.dtype, promote_types(vec1.dtype, vec2.dtype))
    for factor in (beta, alpha):
        check_holds("addr", dtype, factor)
        kind = type(factor)
        if (kind is bool and dtype is not bool_) or (kind is float and not is_inexact(dtype)):
            raise RuntimeError(f"addr: cannot scale {dtype._name} by {factor!r}")
    if dtype is bool_:
        beta, alpha = bool(beta), bool(alpha)
    column, row = widen(vec1.to(dtype)).unsqueeze(1), widen(vec2.to(dtype))
    if beta == 1 and is_inexact(dtype) and input.shape == (len(vec1), len(vec2)):  # in one pass
        return input.addcmul(column, row, value=alpha).to(dtype)
    product = (column if alpha == 1 else column * alpha) * row
    return scaled_sum("addr", widen(input.to(dtype)), product, beta, 1).to(dtype)


def _cross(name: str, input: Tensor, other: Tensor, dim: int) -> Tensor:
    if input.ndim != other.ndim or input.size(dim) != 3 or other.size(dim) != 3:
        raise RuntimeError(
            f"{name}: needs tensors of one rank with size 3 at dimension {dim}, got shapes "
            f"{tuple(input.shape)} and {tuple(other.shape)}"
        )
    check_factors(name, input, other)
    common_shape(name, [input.shape, other.shape])
    (x, y, z), (u, v, w) = input.unbind(dim), other.unbind(dim)
    parts = [a * b - c * d for a, b, c, d in ((y, w, z, v), (z, u, x, w), (x, v, y, u))]
    return FUNCTIONS["stack"](parts, wrap_dim(dim, input.ndim, name)).contiguous()


@composite(HIDDEN)
def linalg_cross(input: Tensor, other: Tensor, *, dim: int = -1) -> Tensor:
    """The cross products of the vectors of three elements along `dim`."""
    return _cross("linalg.cross", input, other, dim)


@composite()
def cross(input: Tensor, other: Tensor, dim: int | None = None) -> Tensor:
    """As `linalg.cross`, but by default along the first dimension of size 3."""
    if dim is None and 3 not in input.shape:
        raise RuntimeError(f"cross: shape {tuple(input.shape)} has no dimension of size 3")
    return _cross("cross", input, other, input.shape.index(3) if dim is None else dim)


@composite(HIDDEN)
def linalg_vecdot(x: Tensor, y: Tensor, *, dim: int = -1) -> Tensor:
    """The dot products of the vectors along `dim`, with those of `x` conjugated."""
    if not is_inexact(x.dtype):
        raise RuntimeError(f"linalg.vecdot: needs floating-point or complex tensors, got {x.dtype}")
    check_same_dtype("linalg.vecdot", x, y=y)
    return (x.conj() * y).sum(dim)
