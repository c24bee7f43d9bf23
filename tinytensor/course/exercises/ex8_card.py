"""A make-believe accelerator card, for lesson 8. Read this file, but leave it as it is.

Its addresses mean nothing to the host, as a GPU's do not: reading one would crash the process.
NumPy stands for the card's processor, and `array` is the only way in.
"""

import bisect
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from tinytensor import Tensor
from tinytensor.devices import Backend, get_backend

CAPACITY = 64 << 20  # bytes

_blocks: dict[int, np.ndarray] = {}  # by address, in rising order


class Block:
    """Memory on the card, from `self.address` on. It is freed when this object dies."""

    _next_address = 1 << 60

    def __init__(self, nbytes: int) -> None:
        if bytes_in_use() + nbytes > CAPACITY:
            raise MemoryError(f"the card has no room for {nbytes} more bytes")
        self.address = Block._next_address
        Block._next_address += 2 * CAPACITY
        _blocks[self.address] = np.full(nbytes, 0xFF, np.uint8)  # as floats, nan
        weakref.finalize(self, _blocks.pop, self.address)


def bytes_in_use() -> int:
    return sum(len(memory) for memory in list(_blocks.values()))


def array(address: int, dtype: Any, shape: Sequence[int], strides: Sequence[int]) -> np.ndarray:
    """The card's memory as an array whose first element is at `address`. Strides count bytes."""
    if 0 in shape:
        return np.empty(shape, dtype)
    starts = list(_blocks)
    place = bisect.bisect(starts, address) - 1
    if place < 0 or address >= starts[place] + len(_blocks[starts[place]]):
        raise ValueError(f"card fault: no live block holds the address {address:#x}")
    return np.ndarray(shape, dtype, _blocks[starts[place]], address - starts[place], strides)


def numpy_dtype(dtype: Any) -> np.dtype:
    """NumPy's twin of a tinytensor dtype. The card has no bfloat16."""
    return np.dtype(str(dtype).removeprefix("torch."))


def _on_the_cpu(name: str, outputs: int) -> Any:
    """A method that downloads its tensors, runs the cpu's method and uploads the first few."""

    def method(self: Backend, *args: Any, **kwargs: Any) -> Any:
        moved = [arg.cpu() if isinstance(arg, Tensor) else arg for arg in args]
        result = getattr(get_backend("cpu"), name)(*moved, **kwargs)
        pairs = [pair for pair in zip(args, moved, strict=True) if isinstance(pair[0], Tensor)]
        for tensor, copy in pairs[:outputs]:
            tensor.copy_(copy)
        return None if result is None else result.to(self.device)

    return method


class BorrowingBackend(Backend):
    """Borrows the rarer methods from the cpu. That is slow, but a new port can start this way."""

    arange = _on_the_cpu("arange", 1)
    arg_reduce = _on_the_cpu("arg_reduce", 1)
    check_indices = _on_the_cpu("check_indices", 0)
    gather = _on_the_cpu("gather", 1)
    nonzero = _on_the_cpu("nonzero", 0)
    random = _on_the_cpu("random", 1)
    scan = _on_the_cpu("scan", 1)
    scatter = _on_the_cpu("scatter", 1)
    sort = _on_the_cpu("sort", 2)
