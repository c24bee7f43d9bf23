"""Kernels as Python calls them.

    arange = kernel("random.cu", "arange", "P q q d d", out.dtype, "double")
    arange(out._backend, blocks_for(count), BLOCK, out, stride, count, start, step)

The signature has one word for each parameter, in the letters of the `struct` module: `P` for a
pointer, `i` and `I` for i32 and u32, `q` and `Q` for i64 and u64, `f` and `d` for floats, `?` for a
bool. A struct is several letters in one word, with `x` for its padding, and takes one value for
each. Nothing checks this on a GPU, so the tests do: against the C++ types, and against the PTX.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from tinytensor._cext.dtypes import DType
from tinytensor._tensor import Tensor
from tinytensor_cuda import compiler

BLOCK, WARP = 256, 32  # as in common.cuh

_C_TYPES = {
    "uint8": "u8", "int8": "i8", "int16": "i16", "int32": "i32", "int64": "i64",
    "uint16": "u16", "uint32": "u32", "uint64": "u64", "float32": "float", "float64": "double",
}  # fmt: skip

Dimensions = int | tuple[int, ...]


def c_type(dtype: DType) -> str:
    """The name that types.cuh has for a dtype."""
    return _C_TYPES.get(dtype._name, dtype._name)


def raw_type(nbytes: int) -> str:
    """A type for moving this many bytes unread, so that dtypes of one width share a kernel."""
    return {1: "u8", 2: "u16", 4: "u32", 8: "u64", 16: "complex128"}[nbytes]


def blocks_for(count: int, per_block: int = BLOCK) -> int:
    return -(-count // per_block)


def power_of_two(number: int) -> int:
    """The smallest one that is at least `number`."""
    return 1 << max(number - 1, 0).bit_length()


class Kernel:
    """One instance of a `__global__` function. It is compiled when a device first launches it."""

    def __init__(self, file: str, expression: str, signature: str) -> None:
        self.file, self.expression, self.signature = file, expression, signature

    def on(self, backend: Any) -> Callable[..., None]:
        """`launch(grid, block, shared, values)`, for a caller that has triples and addresses."""
        launch = backend.launchers.get(self)
        if launch is None:
            code, name = compiler.build(self.file, self.expression, backend.capability)
            formats = self.signature.replace("P", "Q").split()
            launch = backend.launchers[self] = backend.gpu.load(code, name, formats)
        return launch

    def __call__(
        self, backend: Any, grid: Dimensions, block: Dimensions, *values: Any, shared: int = 0
    ) -> None:
        """A pointer may be a tensor, None or an address. An empty grid launches nothing."""
        blocks = (grid, 1, 1) if isinstance(grid, int) else (*grid, 1, 1)[:3]
        threads = (block, 1, 1) if isinstance(block, int) else (*block, 1, 1)[:3]
        if 0 not in blocks:
            plain: Sequence[Any] = [
                value.data_ptr() if isinstance(value, Tensor) else 0 if value is None else value
                for value in values
            ]
            self.on(backend)(blocks, threads, shared, plain)


@functools.cache
def kernel(file: str, name: str, signature: str, *arguments: DType | str | int) -> Kernel:
    """The function `name` in `kernels/file`, with these template arguments."""
    words = [
        c_type(item) if isinstance(item, DType) else item if isinstance(item, str) else str(+item)
        for item in arguments
    ]
    return Kernel(file, f"{name}<{', '.join(words)}>" if words else name, signature)
