"""Stands in for CuPy and a GPU, so that the plugin's own Python and `.cu` files run on the host."""

import contextlib
import importlib.util
import re
import struct
from pathlib import Path

import pytest

from tests.cuda.emulator import cupy, hardware, nccl, toolchain
from tinytensor import devices
from tinytensor_cuda import CudaBackend, launch, runtime

launched = {}  # the kernels that have run, as the keys

_KINDS = {"P": "p", "f": "f", "d": "f"} | dict.fromkeys("?bBhHiIqQ", "i")
_backends = {}


def _source_of(package):
    """What lists the names of a package of `cupyx`. Importing some of them needs cuBLAS."""
    root = Path(importlib.util.find_spec("cupyx").origin).parents[1]
    file = root.joinpath(*package.split("."), "__init__.py")
    if not file.exists():
        raise ModuleNotFoundError(name=package)
    return file.read_text(encoding="utf-8")


class _Mirror:
    """NumPy's or SciPy's version of a module, with only the names that CuPy's has."""

    def __init__(self, name):
        self.__name__ = name
        self._text = _source_of(name) if name.startswith("cupyx.") else None
        self._host = importlib.import_module(name.removeprefix("cupyx.").replace("cupy", "numpy"))

    def __getattr__(self, name):
        if self.__name__ == "cupy" and name in ("cuda", "ndarray", "get_default_memory_pool"):
            return getattr(cupy, name)
        if self.__name__ == "cupy" and name in ("linalg", "fft"):
            return _Mirror(f"cupy.{name}")
        if self._text is None:
            getattr(importlib.import_module(self.__name__), name)
        elif not re.search(rf"\b{name}\b", self._text):
            raise AttributeError(name)
        return getattr(self._host, name)


def _import_cupy(name="cupy"):
    return {"cupyx": cupy, "cupy.cuda.nccl": nccl}.get(name) or _Mirror(name)


def parameter_sizes(kernel):
    return [struct.calcsize(f"={word.replace('P', 'Q')}") for word in kernel.signature.split()]


def _checked(load):
    """Before a kernel first runs, compare its signature with the parameters that g++ saw."""

    def on(kernel, backend):
        if kernel in backend.launchers:
            return backend.launchers[kernel]
        launcher = load(kernel, backend)
        declared = next(reversed(cupy._programs.values())).parameters
        words = zip(kernel.signature.split(), parameter_sizes(kernel), strict=True)
        packed = [(_KINDS.get(word, "s"), size) for word, size in words]
        if len(packed) != len(declared) or any(
            ours != theirs and ("s", ours[1]) != theirs
            for ours, theirs in zip(packed, declared, strict=True)
        ):
            del backend.launchers[kernel]
            raise hardware.KernelError(f"{kernel.expression} takes {declared}, and got {packed}")
        launched[kernel] = None
        return launcher

    return on


@contextlib.contextmanager
def installed():
    """Inside this block, "cuda" means the emulator."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TINYTENSOR_CUDA_CACHE", str(toolchain.CACHE))
        patch.setattr(runtime, "import_cupy", _import_cupy)
        patch.setattr(launch.Kernel, "on", _checked(launch.Kernel.on))
        _backends.update(devices._backends)
        patch.setattr(devices, "_backends", _backends)
        patch.setattr(devices, "_plugins", {"cuda": CudaBackend})
        patch.setattr(devices, "_without_index", {})
        yield
