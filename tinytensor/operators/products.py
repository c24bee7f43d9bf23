"""Matrix products."""

from __future__ import annotations

from tinytensor._cext.dtypes import bool_
from tinytensor._cext.layout import allocate
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Number
from tinytensor.operators._precision import HALVES
from tinytensor.operators._shapes import common_shape
from tinytensor.operators.declare import (
    FUNCTION,
    IN_PLACE,
    IN_PLACE_FUNCTION,
    METHOD,
    NN,
    composite,
    fused,
    infix,
    primitive,
)


@primitive()
def _matmul(first: Tensor, second: Tensor) -> Tensor:
    """(..., m, k) times (..., k, n), with the same leading sizes."""
    *leading, _ = first.shape
    result = allocate(first._backend, (*leading, second.size(-1)), first.dtype)
    first._backend.matmul(result, first, second)
    return result


_matmul.gradient(
    first=lambda grad, second: _matmul(grad, second.mT.conj()),
    second=lambda grad, first: _matmul(first.mT.conj(), grad),
)


def _check_operands(name: str, first: Tensor, second: Tensor, inner: int) -> None:
    """The last dimension of `first` meets dimension `inner` of `second`."""
    if first.size(-1) != second.size(inner):
        raise RuntimeError(
            f"{name}: shapes {tuple(first.shape)} and {tuple(second.shape)} do not align: "
            f"{first.size(-1)} != {second.size(inner)}"
        )
    check_factors(name, first, second)


def check_factors(name: str, first: Tensor, second: Tensor) -> None:
    if first.dtype is not second.dtype:
        raise RuntimeError(f"{name}: got {first.dtype} and {second.dtype}; convert one with .to()")
    if first.dtype is bool_ and first.numel():
        raise NotImplementedError(f"{name}: is not defined for bool tensors")


def _check_ranks(name: str, first: Tensor, second: Tensor, ranks: tuple[int, int]) -> None:
    if (first.ndim, second.ndim) != ranks:
        raise RuntimeError(
            f"{name}: takes tensors of {ranks[0]} and {ranks[1]} dimensions, got shapes "
            f"{tuple(first.shape)} and {tuple(second.shape)}"
        )
    _check_operands(name, first, second, -min(ranks[1], 2))


def _check_batches(name: str, first: Tensor, second: Tensor) -> None:
    _check_ranks(name, first, second, (3, 3))
    if len(first) != len(second):
        raise RuntimeError(f"{name}: the batches hold {len(first)} and {len(second)} matrices")


def _as_rows(input: Tensor) -> Tensor:
    return input if input.ndim == 2 else input.reshape(input.shape[:-1].numel(), input.size(-1))


@composite()
def matmul(input: Tensor, other: Tensor) -> Tensor:
    """The matrix product. Leading dimensions broadcast, and a vector is one row or one column."""
    rank, other_rank = input.ndim, other.ndim
    if rank == 0 or other_rank == 0:
        raise RuntimeError("matmul: a 0-d tensor is neither a vector nor a matrix; use *")
    _check_operands("matmul", input, other, -2 if other_rank > 1 else -1)
    if rank == 2 == other_rank:
        return _matmul(input, other)
    if other_rank == 1:
        return matmul(input, other.unsqueeze(1)).squeeze(-1)
    if rank == 1:
        return matmul(input.unsqueeze(0), other).squeeze(-2)
    if other_rank == 2:  # one tall product is faster than a batch, and so is its gradient
        return _matmul(_as_rows(input), other).view(*input.shape[:-1], other.size(1))
    if input.shape[:-2] != other.shape[:-2]:
        batch = common_shape("matmul", [input.shape[:-2], other.shape[:-2]])
        input = input.expand(*batch, *input.shape[-2:])
        other = other.expand(*batch, *other.shape[-2:])
    return _matmul(input, other)


infix("matmul", matmul)


@composite()
def mm(input: Tensor, mat2: Tensor) -> Tensor:
    """The product of two matrices."""
    _check_ranks("mm", input, mat2, (2, 2))
    return _matmul(input, mat2)


@composite()
def bmm(input: Tensor, mat2: Tensor) -> Tensor:
    """The products of two equally long batches of matrices."""
    _check_batches("bmm", input, mat2)
    return _matmul(input, mat2)


@composite()
def mv(input: Tensor, vec: Tensor) -> Tensor:
    """The product of a matrix and a vector."""
    _check_ranks("mv", input, vec, (2, 1))
    return matmul(input, vec)


@composite()
def dot(input: Tensor, tensor: Tensor) -> Tensor:
    """The sum of the products of two vectors' elements."""
    _check_ranks("dot", input, tensor, (1, 1))
    return matmul(input, tensor)


@composite()
def vdot(input: Tensor, other: Tensor) -> Tensor:
    """As `dot`, with the first vector conjugated."""
    _check_ranks("vdot", input, other, (1, 1))
    return matmul(input.conj(), other)


@composite(aliases=["ger"])
def outer(input: Tensor, vec2: Tensor) -> Tensor:
    """The matrix of all products of an element of `input` and an element of `vec2`."""
    if input.ndim != 1 or vec2.ndim != 1:
        raise RuntimeError(
            f"outer: takes two vectors, got {input.ndim}-d and {vec2.ndim}-d tensors"
        )
    return input.unsqueeze(1) * vec2


def scaled_sum(name: str, input: Tensor, product: Tensor, beta: Number, alpha: Number) -> Tensor:
    """`beta * input + alpha * product`, in the shape of `product`."""
    if input.dtype is not product.dtype:
        raise RuntimeError(f"{name}: cannot add {input.dtype} to a product of {product.dtype}")
    if not (product.dtype.is_floating_point or product.dtype.is_complex):
        beta, alpha = int(beta.real), int(alpha.real)
    if common_shape(name, [input.shape, product.shape]) != product.shape:
        raise RuntimeError(
            f"{name}: cannot add shape {tuple(input.shape)} to a product of shape "
            f"{tuple(product.shape)}"
        )
    if beta == 0:  # NaN in `input` must not show, but it still gets its gradient of zeros
        input = input.masked_fill(input.new_ones((), dtype=bool_), 0)
    return (product if alpha == 1 else product * alpha).add(input, alpha=beta)


@composite(FUNCTION | METHOD | IN_PLACE)
def addmm(
    input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    """`beta * input + alpha * mm(mat1, mat2)`."""
    _check_ranks("addmm", mat1, mat2, (2, 2))
    if beta == 1 == alpha and input.shape == mat2.shape[1:] and input.dtype is mat2.dtype:
        return _linear(mat1, mat2.t(), input)
    return scaled_sum("addmm", input, _matmul(mat1, mat2), beta, alpha)


@composite(FUNCTION | METHOD | IN_PLACE | IN_PLACE_FUNCTION)
def addmv(
    input: Tensor, mat: Tensor, vec: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    """`beta * input + alpha * mv(mat, vec)`."""
    _check_ranks("addmv", mat, vec, (2, 1))
    return scaled_sum("addmv", input, matmul(mat, vec), beta, alpha)


@composite(FUNCTION | METHOD | IN_PLACE)
def baddbmm(
    input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    """`beta * input + alpha * bmm(batch1, batch2)`."""
    _check_batches("baddbmm", batch1, batch2)
    return scaled_sum("baddbmm", input, _matmul(batch1, batch2), beta, alpha)


@composite(FUNCTION | METHOD | IN_PLACE)
def addbmm(
    input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    """`beta * input + alpha * bmm(batch1, batch2).sum(0)`."""
    _check_batches("addbmm", batch1, batch2)
    product = _matmul(batch1.transpose(0, 1).flatten(1), batch2.flatten(0, 1))
    return scaled_sum("addbmm", input, product, beta, alpha)


@fused()
def _linear(input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if bias is not None and input.dtype in HALVES:  # rounded once, after the bias
        return _linear(input.float(), weight.float(), bias.float()).to(input.dtype)
    product = matmul(input, weight.t())
    return product if bias is None else product.add_(bias)


_linear.gradient(
    input=lambda grad, weight: _linear(grad, weight.t().conj(), None),
    weight=lambda grad, input: _matmul(_as_rows(grad).t(), _as_rows(input).conj()),
    bias=lambda grad: grad,
)


@composite(NN)
def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`input @ weight.T + bias`, over the last dimension of `input`."""
    if input.ndim == 0 or weight.ndim not in (1, 2):
        raise RuntimeError(
            f"linear: takes an input of 1 or more dimensions and a weight of 1 or 2, got "
            f"{input.ndim} and {weight.ndim}"
        )
    _check_operands("linear", input, weight, -1)
    if weight.ndim == 2 and (
        bias is None or (bias.shape == (len(weight),) and bias.dtype is weight.dtype)
    ):
        return _linear(input, weight, bias)
    product = matmul(input, weight.t())
    return product if bias is None else scaled_sum("linear", bias, product, 1, 1)
