"""Products with weights that are kept as 8-bit or 4-bit codes."""

from __future__ import annotations

from typing import Any

from tinytensor._cext.simd import gemm, lowbit
from tinytensor._tensor import Tensor
from tinytensor.devices.cpu.kernels import all_float32, dense, kernel, new_like

_FEW_ROWS = 20  # up to here, it is faster to convert the codes again for each tile
_EXPANDED_AT_ONCE = 2**17  # elements: a strip that is still in L2 when its product reads it


@kernel
def lowbit_values(
    codes: Tensor, scales: Tensor, zero_points: Tensor | None, group_size: int, columns: int
) -> Any:
    if not all_float32(scales):
        return NotImplemented
    values = new_like(scales, (len(codes), columns))
    lowbit.expand(values, dense(codes), dense(scales), dense(zero_points), group_size)
    return values


@kernel
def lowbit_linear(
    input: Tensor,
    bias: Tensor | None,
    codes: Tensor,
    scales: Tensor,
    zero_points: Tensor | None,
    group_size: int,
    columns: int,
) -> Any:
    if not all_float32(input, scales, bias):
        return NotImplemented
    outputs, input, bias = len(codes), dense(input), dense(bias)
    result = new_like(input, (*input.shape[:-1], outputs))
    if input.numel() <= _FEW_ROWS * columns:
        weight = dense(codes), dense(scales), dense(zero_points)
        lowbit.linear(result, input, bias, *weight, group_size)
        return result
    if bias is not None and bias.shape != (outputs,):
        return NotImplemented
    rows, results = input.view(-1, columns), result.view(-1, outputs)
    height = max(_EXPANDED_AT_ONCE // columns // 64 * 64, 256)
    for top in range(0, outputs, height):
        strip = slice(top, top + height)
        zeros, start = (None if whole is None else whole[strip] for whole in (zero_points, bias))
        values = lowbit_values(codes[strip], scales[strip], zeros, group_size, columns)
        gemm.matmul(results[:, strip], rows, values.t(), start)
    return result
