"""The cpu back end. Each file beside this one connects a family to its compiled loops."""

from __future__ import annotations

import importlib
import pkgutil

from tinytensor._cext import elementwise, storage
from tinytensor.devices.cpu import indexing, matmul, random, reductions, sorting
from tinytensor.devices.cpu.kernels import KERNELS
from tinytensor.devices.interface import INTERFACE_VERSION, Backend

for _family in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_family.name}")


class CpuBackend(Backend):
    interface_version = INTERFACE_VERSION
    host_memory = True
    kernels = KERNELS

    allocate = staticmethod(storage.allocate_host)
    upload = download = copy = staticmethod(elementwise.copy)
    map = staticmethod(elementwise.map)
    matmul = staticmethod(matmul.matmul)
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
