"""Powers of matrices, and matrices of powers."""

from __future__ import annotations

from tinytensor._cext.dtypes import bool_
from tinytensor._tensor import Tensor
from tinytensor._types import contiguous_format
from tinytensor.operators._precision import HALVES, widen
from tinytensor.operators.declare import FUNCTIONS, HIDDEN, composite, primitive
from tinytensor.operators.linalg._matrices import check_matrices, check_shape, fill, identity
from tinytensor.operators.linalg.systems import invert


@composite()
def matrix_power(input: Tensor, n: int) -> Tensor:
    """The product of `n` copies of each matrix, or for a negative `n` of its inverse."""
    check_shape("matrix_power", input, square=True)
    if n == 0:  # a copy, so that the gradient is zero and not missing
        return input.clone(memory_format=contiguous_format).copy_(identity(input, input.size(-1)))
    if n == 1:
        return input.clone(memory_format=contiguous_format)
    result = base = invert("matrix_power", input)[0] if n < 0 else input
    for bit in f"{abs(n):b}"[1:]:
        result = result @ result @ base if bit == "1" else result @ result
    return result


@primitive()
def _matrix_exp(input: Tensor) -> Tensor:
    result = input.new_empty(input.shape)
    fill("matrix_exp", [result], input)
    return result


@_matrix_exp.gradient
def _(grad: Tensor, input: Tensor) -> Tensor:
    # exp([[A, E], [0, A]]) has the derivative of exp(A) along E in its upper right block. A large E
    # would cost more squarings, and so digits.
    size, cat = input.size(-1), FUNCTIONS["cat"]
    unit = grad.detach().abs().sum((-2, -1), keepdim=True).clamp_min(1)
    top, bottom = cat([input.mH, grad / unit], -1), cat([grad.new_zeros(grad.shape), input.mH], -1)
    return _matrix_exp(cat([top, bottom], -2))[..., :size, size:] * unit


@composite()
def matrix_exp(input: Tensor) -> Tensor:
    """The sum of `matrix_power(input, n) / n!` over all n."""
    check_matrices("matrix_exp", input, square=True, halves=True)
    return _matrix_exp(widen(input)).to(input.dtype)


@composite(HIDDEN)
def linalg_vander(x: Tensor, *, N: int | None = None) -> Tensor:
    """The powers of each element from 0 to `N - 1`, along a new last dimension.

    By default there are as many as `x` has elements along its last.
    """
    count = (x.size(-1) if x.ndim else 1) if N is None else N
    if x.dtype is bool_ or x.dtype in HALVES:
        raise RuntimeError(f"linalg.vander: is not defined for {x.dtype._name} tensors")
    if count < 2:
        raise RuntimeError(f"linalg.vander: needs at least 2 powers, got {count}")
    x = x if x.ndim else x.unsqueeze(0)
    powers = x.unsqueeze(-1).expand(*x.shape, count - 1).cumprod(-1)
    return FUNCTIONS["cat"]([powers.new_ones(*x.shape, 1), powers], -1)


@composite(HIDDEN)
def linalg_diagonal(A: Tensor, *, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """`diagonal`, but by default of the last two dimensions."""
    return A.diagonal(offset, dim1, dim2)
