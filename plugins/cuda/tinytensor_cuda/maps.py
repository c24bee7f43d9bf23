"""Pointwise functions, copies and fills: all are the kernel `map`, specialised on its operands."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from tinytensor._cext import dtypes
from tinytensor._cext.dtypes import DType
from tinytensor._cext.layout import allocate
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Number, Operand
from tinytensor_cuda import layouts
from tinytensor_cuda.launch import BLOCK, WARP, blocks_for, c_type, kernel, raw_type

Form = tuple[DType, tuple[int, ...], tuple[int, ...]]  # a tensor's dtype, shape and strides
_Run = Callable[[Tensor, tuple[Operand, ...]], None]

_SINGLE_OVERFLOW = float.fromhex("0x1.ffffffp127")  # from here on, float32 rounds to infinity
_MOVED_AS = {1: dtypes.uint8, 2: dtypes.int16, 4: dtypes.int32, 8: dtypes.int64}
_THREADS = (BLOCK, 1, 1)


def single(number: float) -> float:
    """A number that the letter `f` can pack."""
    return number if -_SINGLE_OVERFLOW < number < _SINGLE_OVERFLOW else number * math.inf


def _wrapped(number: Number) -> tuple[int]:
    real = number.real
    if isinstance(real, float):  # as `saturate` in types.cuh
        real = 0 if math.isnan(real) else int(min(max(real, -(2**63)), 2**63 - 1))
    return (real % 2**64,)


# How to pack a number as each type that arithmetic is done in. Narrow integers read the low bytes.
_NUMBERS: dict[DType, tuple[str, Callable[[Any], tuple[Any, ...]]]] = {
    dtypes.bool_: ("?15x", lambda number: (number,)),
    dtypes.float32: ("f12x", lambda number: (single(number.real),)),
    dtypes.float64: ("d8x", lambda number: (number.real,)),
    dtypes.complex64: ("ff8x", lambda number: (single(number.real), single(number.imag))),
    dtypes.complex128: ("dd", lambda number: (number.real, number.imag)),
}


def _transposing(backend: Any, dimensions: list[layouts.Dimension], dtype: DType) -> _Run | None:
    """A copy through shared memory, if the two tensors run along different long dimensions."""
    (columns, out_step, column_stride), *outer = dimensions
    down = next((dimension for dimension in outer if dimension[2] == 1), None)
    if down is None or out_step != 1 or column_stride <= 1:
        return None
    rows, row_stride, _ = down
    if min(rows, columns) < WARP // 2 or max(rows, columns) >= 2**31:
        return None
    outer.remove(down)
    matrices = layouts.describe(outer or [(1, 0, 0)])
    signature = f"{matrices.format} I I P q P q"
    transpose = kernel("map.cu", "transpose", signature, raw_type(dtype.itemsize), matrices.type)
    grid = matrices.elements * blocks_for(rows, WARP) * blocks_for(columns, WARP)

    def run(out: Tensor, operands: tuple[Operand, ...]) -> None:
        sides = (matrices.value, rows, columns, out, row_stride, operands[0], column_stride)
        transpose(backend, grid, BLOCK, *sides)

    return run


@layouts.remembered
def _plan(backend: Any, name: str, dtype: DType, out: Form, *operands: Form | None) -> _Run:
    """All that does not change between calls. An operand of None is a number."""
    out_dtype, shape, out_strides = out
    if 0 in shape:
        return lambda out, operands: None
    strides = [
        (0,) * len(shape) if form is None else layouts.broadcast_strides(*form[1:], len(shape))
        for form in operands
    ]
    dimensions = layouts.in_memory_order(shape, out_strides, *strides)
    types = [out_dtype, *(dtype if form is None else form[0] for form in operands)]
    if name == "copy" and operands[0] is not None and types[1] is out_dtype:
        if transposing := _transposing(backend, dimensions, out_dtype):
            return transposing
        dtype = _MOVED_AS.get(dtype.itemsize, dtype)
        types = [dtype, dtype]

    compute = dtypes.float32 if dtype.is_floating_point and dtype.itemsize < 4 else dtype
    number_format, as_fields = _NUMBERS.get(compute, ("Q8x", _wrapped))
    width = 8 if max(item.itemsize for item in types) <= 2 else 4
    layout = layouts.describe(dimensions)
    launch = kernel(
        "map.cu",
        "map",
        f"{layout.format} I P P" + f" {number_format}P8x" * len(operands),
        *(f"{name}_", width, layout.type, types[0]),
        *(f"Operand<{c_type(t)}, {c_type(compute)}, {n}>" for n, t in enumerate(types[1:], 1)),
    ).on(backend)
    packable = sum(layouts.is_packable(dimensions, n, width) << n for n in range(len(types)))
    grid = (blocks_for(layout.elements, BLOCK * width), 1, 1)
    start, no_number = (layout.value, packable, backend.faults.address), as_fields(0)

    def run(out: Tensor, operands: tuple[Any, ...]) -> None:
        address = out.data_ptr()
        values: list[Any] = [*start, address]
        bit = 1
        if address & 15:
            values[1] = 0
        for operand in operands:
            bit *= 2
            if isinstance(operand, Tensor):
                address = operand.data_ptr()
                values += (*no_number, address)
                if address & 15:
                    values[1] &= ~bit
            else:
                values += (*as_fields(operand), 0)
        launch(grid, _THREADS, 0, values)

    return run


def map(name: str, out: Tensor, operands: tuple[Operand, ...], dtype: DType) -> None:
    forms = [(x.dtype, x.shape, x.stride()) if isinstance(x, Tensor) else None for x in operands]
    _plan(out._backend, name, dtype, (out.dtype, out.shape, out.stride()), *forms)(out, operands)


def copy(out: Tensor, source: Operand) -> None:
    map("copy", out, (source,), out.dtype)


def dense_copy(source: Tensor, dtype: DType | None = None) -> Tensor:
    """A new row-major tensor, beneath the tape."""
    result = allocate(source._backend, source.shape, dtype or source.dtype)
    copy(result, source)
    return result
