"""The reference back end: the required methods alone, in plain NumPy.

It is the oracle for the cpu kernels, and the model to copy for a new device. It has no fused
kernels, so every fused operator runs here as its composite.
"""

from __future__ import annotations

import numpy as np

from tinytensor._cext.dtypes import DType
from tinytensor._cext.storage import Storage, wrap_memory
from tinytensor._tensor import Tensor
from tinytensor.devices.host import AS_BITS, host_array
from tinytensor.devices.interface import INTERFACE_VERSION, Backend, Operand
from tinytensor.devices.reference import indexing, random, reductions, sorting
from tinytensor.devices.reference.arrays import read, write
from tinytensor.devices.reference.maps import MAPS


class ReferenceBackend(Backend):
    interface_version = INTERFACE_VERSION
    host_memory = True

    # Memory.

    def allocate(self, nbytes: int) -> Storage:
        memory = np.empty(nbytes, np.uint8)
        return wrap_memory(self, memory.ctypes.data, nbytes, memory)

    def copy(self, out: Tensor, source: Operand) -> None:
        if isinstance(source, Tensor) and source.dtype is out.dtype and out.dtype in AS_BITS:
            host_array(out)[...] = host_array(source)  # so that a NaN keeps its bits
        else:
            write(out, read(source))

    upload = download = copy

    # Pointwise.

    def map(self, name: str, out: Tensor, operands: tuple[Operand, ...], dtype: DType) -> None:
        with np.errstate(all="ignore"):
            write(out, MAPS[name](*(read(operand, dtype) for operand in operands)))

    # Matrix products.

    def matmul(self, out: Tensor, first: Tensor, second: Tensor) -> None:
        with np.errstate(all="ignore"):
            write(out, read(first) @ read(second))

    # The larger families have a file each.

    reduce = staticmethod(reductions.reduce)
    arg_reduce = staticmethod(reductions.arg_reduce)
    scan = staticmethod(reductions.scan)
    sort = staticmethod(sorting.sort)
    check_indices = staticmethod(indexing.check_indices)
    gather = staticmethod(indexing.gather)
    scatter = staticmethod(indexing.scatter)
    nonzero = staticmethod(indexing.nonzero)
    arange = staticmethod(random.arange)
    random = staticmethod(random.random)
