"""Matrix products on the cpu. Every dtype is brought to one of three kernels."""

from __future__ import annotations

from tinytensor._cext import elementwise, integer_matmul, views
from tinytensor._cext.dtypes import float32, float64, int64
from tinytensor._cext.layout import allocate
from tinytensor._cext.simd import gemm, gemm_double
from tinytensor._tensor import Tensor
from tinytensor.devices.cpu.kernels import kernel

_GEMMS = {float32: gemm.matmul, float64: gemm_double.matmul}


def matmul(out: Tensor, first: Tensor, second: Tensor) -> None:
    multiply = _GEMMS.get(out.dtype)
    if not (first.numel() and second.numel()):
        elementwise.copy(out, 0)
    elif multiply is not None and out.is_contiguous():
        multiply(out, first, second)
    elif out.dtype.is_complex:
        elementwise.copy(out, _complex_product(first, second))
    else:
        wide = out.dtype if multiply else float32 if out.dtype.is_floating_point else int64
        result = allocate(out._backend, out.shape, wide)
        operands = (tensor.to(wide).contiguous() for tensor in (first, second))
        _GEMMS.get(wide, integer_matmul.matmul)(result, *operands)
        elementwise.copy(out, result)


def _as_reals(matrix: Tensor) -> Tensor:
    """Each row with its real and imaginary parts side by side; a view, if it is contiguous."""
    *leading, columns = matrix.shape
    return matrix.contiguous().view(-1).view(matrix.dtype.to_real()).view(*leading, 2 * columns)


def _complex_product(first: Tensor, second: Tensor) -> Tensor:
    """(a + bi) z is a z + b (i z), so with each row of `second` doubled it is a real product."""
    *batch, depth, columns = second.shape
    doubled = allocate(second._backend, (*batch, depth, 2, columns), second.dtype)
    elementwise.copy(doubled[..., 0, :], second)
    elementwise.copy(doubled[..., 1, :], second * 1j)
    result = allocate(first._backend, (*first.shape[:-1], columns), first.dtype)
    matmul(_as_reals(result), _as_reals(first), _as_reals(doubled.flatten(-3, -2)))
    return result


@kernel
def linear(input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """The bias is added while each tile of the result is still in registers."""
    multiply = _GEMMS.get(input.dtype)
    if multiply is None or input.numel() == 0 or weight.numel() == 0:
        return NotImplemented
    if bias is not None and not bias.is_contiguous():
        bias = bias.contiguous()
    outputs, inputs = weight.shape
    *leading, _ = input.shape
    result = rows = allocate(input._backend, (*leading, outputs), input.dtype)
    if input.ndim != 2:
        input, rows = input.reshape(-1, inputs), views.view(result, (-1, outputs))
    multiply(rows, input, views.transpose(weight, 0, 1), bias)
    return result
