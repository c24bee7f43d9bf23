"""The cpu back end. Each file beside this one connects a family to its compiled loops."""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tinytensor._cext import elementwise, storage
from tinytensor._tensor import Tensor
from tinytensor.devices.cpu import indexing, maps, matmul, random, reductions, sorting
from tinytensor.devices.cpu.kernels import KERNELS
from tinytensor.devices.interface import INTERFACE_VERSION, Backend


class CpuBackend(Backend):
    interface_version = INTERFACE_VERSION
    host_memory = True
    extra_maps = maps.EXTRA_MAPS

    @functools.cached_property
    def kernels(self) -> Mapping[str, Callable[..., Any]]:  # type: ignore[override]
        """Loaded by the first fused operator, which keeps `import tinytensor` short."""
        for family in pkgutil.iter_modules(__path__):
            importlib.import_module(f"{__name__}.{family.name}")
        return KERNELS

    def routine(self, name: str, outs: Sequence[Tensor], *arguments: Any) -> None:
        """By a kernel of our own, if there is one and it does not decline."""
        kernel = self.kernels.get(name)
        if kernel is None or kernel(outs, *arguments) is NotImplemented:
            super().routine(name, outs, *arguments)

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
