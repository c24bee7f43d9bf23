"""SwiGLU and the rotary embedding, for float32."""

from __future__ import annotations

from tinytensor._cext.layout import allocate_like
from tinytensor._cext.simd import paired as loops
from tinytensor._tensor import Tensor
from tinytensor.devices.cpu.kernels import all_float32, kernel, new_like

_SHORTEST = 4  # below this many items in a row, the composite's long loops are faster


def _applies(*tensors: Tensor) -> bool:
    return all_float32(*tensors) and all(x.ndim and x.size(-1) >= _SHORTEST for x in tensors)


def _rows(tensor: Tensor) -> Tensor:
    return tensor if tensor.stride(-1) == 1 else tensor.contiguous()


def _room_like(model: Tensor) -> Tensor:
    """In the memory order of `model`, if that keeps the rows contiguous."""
    room = allocate_like(model)
    return room if room.stride(-1) == 1 else new_like(model)


@kernel
def silu_mul(gate: Tensor, up: Tensor) -> Tensor:
    if not _applies(gate, up):
        return NotImplemented
    result = _room_like(gate)
    loops.run(loops.Formula.GATE, result, _rows(gate), _rows(up))
    return result


@kernel
def silu_mul_backward(grad: Tensor, gate: Tensor, up: Tensor) -> tuple[Tensor, Tensor]:
    if not _applies(grad, gate, up):
        return NotImplemented
    results = _room_like(gate), _room_like(up)
    loops.run(loops.Formula.GATE_BACKWARD, *results, _rows(grad), _rows(gate), _rows(up))
    return results


@kernel
def silu_and_mul(input: Tensor) -> Tensor:
    return silu_mul(*input.chunk(2, -1)) if _applies(input) else NotImplemented


@kernel
def silu_and_mul_backward(grad: Tensor, input: Tensor) -> Tensor:
    if not _applies(grad, input):
        return NotImplemented
    result = _room_like(input)
    halves = _rows(input).chunk(2, -1)
    loops.run(loops.Formula.GATE_BACKWARD, *result.chunk(2, -1), _rows(grad), *halves)
    return result


@kernel
def rotate_pairs(input: Tensor, cos: Tensor, sin: Tensor, transposed: bool) -> Tensor:
    if not _applies(input, cos, sin):
        return NotImplemented
    result, half = _room_like(input), input.size(-1) // 2
    operands = [*result.chunk(2, -1), *_rows(input).chunk(2, -1)]
    for table in (cos, sin):
        table = _rows(table).expand(*input.shape[:-1], -1)
        operands += [table[..., :half], table[..., -half:]]
    loops.run(loops.Formula.ROTATE_BACK if transposed else loops.Formula.ROTATE, *operands)
    return result
