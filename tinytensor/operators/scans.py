"""Running sums and products, and the differences that undo a running sum."""

from __future__ import annotations

from tinytensor._cext import layout
from tinytensor._cext.dtypes import DType, bool_, promote_types
from tinytensor._cext.tensor import wrap_dim
from tinytensor._tensor import Tensor
from tinytensor.operators._dims import total_dtype
from tinytensor.operators.declare import (
    FUNCTION,
    FUNCTIONS,
    IN_PLACE,
    METHOD,
    composite,
    fused,
    primitive,
)


def _scan(operator: str, name: str, input: Tensor, dim: int, dtype: DType | None) -> Tensor:
    dim = wrap_dim(dim, input.ndim, operator)
    dtype = dtype or total_dtype(input.dtype)
    if dtype is bool_:
        raise NotImplementedError(f"{operator}: cannot keep its totals as bool")
    out = layout.allocate(input._backend, input.shape, dtype)
    input._backend.scan(name, out, input if input.dtype is dtype else input.to(dtype), dim)
    return out


@primitive(FUNCTION | METHOD | IN_PLACE)
def cumsum(input: Tensor, dim: int, *, dtype: DType | None = None) -> Tensor:
    """The total so far at each place along `dim`. The elements are converted to `dtype` first."""
    return _scan("cumsum", "sum", input, dim, dtype)


cumsum.gradient(lambda grad, dim: grad.flip(dim).cumsum(dim).flip(dim))


@primitive(FUNCTION | METHOD | IN_PLACE)
def cumprod(input: Tensor, dim: int, *, dtype: DType | None = None) -> Tensor:
    """The product so far at each place along `dim`. The elements are converted to `dtype` first."""
    return _scan("cumprod", "prod", input, dim, dtype)


def shifted(input: Tensor, dim: int, steps: int, fill: float) -> Tensor:
    """Move the elements `steps` places up along `dim`, or down if negative, and fill the gap."""
    shape, length = list(input.shape), input.size(dim)
    shape[dim] = gap = min(abs(steps), length)
    parts = [input.new_full(shape, fill), input.narrow(dim, 0 if steps > 0 else gap, length - gap)]
    return FUNCTIONS["cat"](parts if steps > 0 else parts[::-1], dim)


@fused()
def _discounted_sums(terms: Tensor, factors: Tensor, dim: int) -> Tensor:
    """`sums[i] = terms[i] + factors[i] * sums[i + 1]` along `dim`. The last factor is 0."""
    sums, reach = terms, 1
    while reach < terms.size(dim):  # the reach doubles, so there are few steps
        sums = sums + factors * shifted(sums, dim, -reach, 0)
        factors = factors * shifted(factors, dim, -reach, 0)
        reach *= 2
    return sums


@cumprod.gradient
def _(grad: Tensor, input: Tensor, dim: int, result: Tensor) -> Tensor:
    # Nothing is divided, so zeros need no special case.
    if input.ndim == 0:
        return grad
    factors = input.to(promote_types(input.dtype, grad.dtype)).conj()
    after = _discounted_sums(grad, shifted(factors, dim, -1, 0), dim % input.ndim)
    return shifted(result, dim, 1, 1).conj() * after


def product_of_others(input: Tensor, dim: int) -> Tensor:
    """At each place the product of the rest of its line: all before it times all after it."""
    before = shifted(input, dim, 1, 1).cumprod(dim)
    after = shifted(input.flip(dim), dim, 1, 1).cumprod(dim).flip(dim)
    return before * after


@composite()
def diff(
    input: Tensor,
    n: int = 1,
    dim: int = -1,
    prepend: Tensor | None = None,
    append: Tensor | None = None,
) -> Tensor:
    """Each element minus the one before it along `dim`, `n` times over. Booleans give xor.

    `prepend` and `append` are joined to the input first.
    """
    if input.ndim == 0:
        raise RuntimeError("diff: needs at least one dimension, got a 0-d tensor")
    if n < 0:
        raise RuntimeError(f"diff: n must not be negative, got {n}")
    dim = wrap_dim(dim, input.ndim, "diff")
    parts = [part for part in (prepend, input, append) if part is not None]
    shapes = {(part.ndim, *part.shape[:dim], *part.shape[dim + 1 :]) for part in parts}
    if len(shapes) > 1:
        raise RuntimeError(
            f"diff: shapes {' and '.join(str(tuple(part.shape)) for part in parts)} "
            f"may differ only at dimension {dim}"
        )
    if n == 0:
        return input.clone()
    result = FUNCTIONS["cat"](parts, dim) if len(parts) > 1 else input
    for _ in range(min(n, result.size(dim))):
        length = result.size(dim) - 1
        later, earlier = result.narrow(dim, 1, length), result.narrow(dim, 0, length)
        result = later != earlier if result.dtype is bool_ else later - earlier
    return result
