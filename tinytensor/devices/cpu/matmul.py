"""Matrix products on the cpu. Every dtype is brought to one of a few kernels."""

from __future__ import annotations

from tinytensor._cext import elementwise, integer_matmul, views
from tinytensor._cext.dtypes import float32, float64, int64
from tinytensor._cext.layout import allocate
from tinytensor._cext.simd import gemm, gemm_double, gemm_half
from tinytensor._tensor import Tensor
from tinytensor.devices.cpu.kernels import kernel

_GEMMS = {float32: gemm.matmul, float64: gemm_double.matmul}
_FEW_ROWS = 16  # up to here, it is faster to widen a half-precision matrix again for each tile
_WIDENED_AT_ONCE = 2**20  # elements: a strip that is still in cache when its product reads it
_DOT_PART = 2**15  # a longer dot product is a batch of parts, which threads can share


def matmul(out: Tensor, first: Tensor, second: Tensor) -> None:
    multiply = _GEMMS.get(out.dtype)
    if not (first.numel() and second.numel()):
        elementwise.copy(out, 0)
    elif first.numel() > 4 * _DOT_PART and out.numel() == 1 and multiply is not None:
        elementwise.copy(out, _long_dot(first.reshape(-1), second.reshape(-1)))
    elif multiply is not None and out.is_contiguous():
        multiply(out, first, second)
    else:
        elementwise.copy(out, _wide_product(first, second))


def _product(first: Tensor, second: Tensor) -> Tensor:
    result = allocate(first._backend, (*first.shape[:-1], second.size(-1)), first.dtype)
    matmul(result, first, second)
    return result


def _wide_product(first: Tensor, second: Tensor) -> Tensor:
    """The product in the dtype of a kernel."""
    if first.dtype in _GEMMS:
        return _product(first, second)
    if first.dtype.is_complex:
        return _complex_product(first, second)
    if first.dtype.is_floating_point:
        return _half_product(first, second)
    return _integer_product(first.to(int64), second.to(int64))


def _long_dot(first: Tensor, second: Tensor) -> Tensor:
    whole = len(first) - len(first) % _DOT_PART
    parts = _product(first[:whole].view(-1, 1, _DOT_PART), second[:whole].view(-1, _DOT_PART, 1))
    return parts.sum() + _product(first[None, whole:], second[whole:, None])


def _half_product(first: Tensor, second: Tensor) -> Tensor:
    """In float32. `second`, which in a layer is the weight, is never widened all at once."""
    (depth, columns), rows = second.shape[-2:], first.size(-2)
    if columns == 1 < rows:
        return _half_product(second.mT, first.mT).mT
    result = allocate(first._backend, (*first.shape[:-1], columns), float32)
    if rows <= _FEW_ROWS and 1 in second.stride()[-2:] and min(depth, columns) >= 16:
        gemm_half.matmul(result, first.to(float32).contiguous(), second)
        return result
    first, width = first.to(float32), max(_WIDENED_AT_ONCE * columns // second.numel(), 512)
    for left in range(0, columns, width):
        strip = ..., slice(left, left + width)
        gemm.matmul(result[strip], first, second[strip].to(float32))
    return result


def _integer_product(first: Tensor, second: Tensor) -> Tensor:
    """Where no sum can pass 2^53, float64 is exact, and has the faster kernel."""
    if min(first.size(-2), *second.shape[-2:]) >= 16:
        one, two = first.to(float64), second.to(float64)
        if one.abs().max() * two.abs().max() * first.size(-1) < 2**53:
            return _product(one, two).to(int64)
    result = allocate(first._backend, (*first.shape[:-1], second.size(-1)), int64)
    integer_matmul.matmul(result, first.contiguous(), second.contiguous())
    return result


def _as_reals(matrix: Tensor) -> Tensor:
    """Each row with its real and imaginary parts side by side; a view, if it is contiguous."""
    *leading, columns = matrix.shape
    return matrix.contiguous().view(-1).view(matrix.dtype.to_real()).view(*leading, 2 * columns)


def _complex_product(first: Tensor, second: Tensor) -> Tensor:
    """(a + bi) z is a z + b (i z), so with each row of `second` doubled it is a real product."""
    *batch, depth, columns = second.shape
    rows = first.size(-2)
    if rows == 1 == columns:
        return (first * second.mT).sum(-1, keepdim=True)
    if 2 * rows < columns and second.stride(-1) != 1:  # double the smaller one
        return _complex_product(second.mT, first.mT).mT
    if 2 * rows < columns and rows <= depth:  # or take the products a z and b z apart
        parts = _as_reals(first).unflatten(-1, (depth, 2)).movedim(-1, -3).flatten(-3, -2)
        both = _product(parts, _as_reals(second)).view(first.dtype)
        return both[..., :rows, :].add(both[..., rows:, :], alpha=1j)
    doubled = allocate(second._backend, (*batch, depth, 2, columns), second.dtype)
    elementwise.copy(doubled[..., 0, :], second)
    elementwise.copy(doubled[..., 1, :], second * 1j)
    return _product(_as_reals(first), _as_reals(doubled.flatten(-3, -2))).view(first.dtype)


@kernel
def linear(input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """The bias is added while each tile of the result is still in registers."""
    multiply = _GEMMS.get(input.dtype)
    if input.numel() == 0 or weight.numel() == 0:
        return NotImplemented
    if multiply is None:  # and for half types, before the one rounding
        product = _wide_product(input.reshape(-1, input.size(-1)), weight.t())
        product = product if bias is None else product.add_(bias)
        return product.to(input.dtype).contiguous().view(*input.shape[:-1], -1)
    if bias is not None and not bias.is_contiguous():
        bias = bias.contiguous()
    outputs, inputs = weight.shape
    *leading, _ = input.shape
    result = rows = allocate(input._backend, (*leading, outputs), input.dtype)
    if input.ndim != 2:
        input, rows = input.reshape(-1, inputs), views.view(result, (-1, outputs))
    multiply(rows, input, views.transpose(weight, 0, 1), bias)
    return result
