"""A whole plugin: the device "tally", which counts the memory and the arithmetic that a model uses.

It starts from the reference back end, so it works from the first day, and replaces three things:
its memory, one required method, and one fused kernel.
"""

from __future__ import annotations

import mmap
from typing import Any, ClassVar

import numpy as np

import tinytensor
from tinytensor import Tensor, UntypedStorage
from tinytensor.devices import wrap_memory
from tinytensor.devices.reference import ReferenceBackend


def softmax(input: Tensor, dim: int) -> Any:
    if input.dtype is not tinytensor.float32 or input.numel() == 0:
        return NotImplemented  # the composite runs instead
    backend = tinytensor.devices.get_backend(input.device)
    result = input.new_empty(input.shape)
    scores = backend.as_array(input)
    weights = np.exp(scores - scores.max(dim, keepdims=True))
    backend.as_array(result)[...] = weights / weights.sum(dim, keepdims=True)
    return result


class TallyBackend(ReferenceBackend):
    interface_version = 1
    kernels: ClassVar[dict[str, Any]] = {"softmax": softmax}  # type: ignore[misc]

    bytes_allocated = multiplications = 0

    def allocate(self, nbytes: int) -> UntypedStorage:
        self.bytes_allocated += nbytes
        pages = np.frombuffer(mmap.mmap(-1, max(nbytes, 1)), np.uint8)
        return wrap_memory(self, pages.ctypes.data, nbytes, pages)

    def matmul(self, out: Tensor, first: Tensor, second: Tensor) -> None:
        self.multiplications += out.numel() * first.shape[-1]
        super().matmul(out, first, second)
