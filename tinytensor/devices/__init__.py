"""Back ends, and the registry that finds one by its device name."""

from __future__ import annotations

import importlib
from typing import Any

from tinytensor._cext.tensor import install_host
from tinytensor._types import device
from tinytensor.devices.cpu import CpuBackend
from tinytensor.devices.interface import INTERFACE_VERSION, Backend

__all__ = ["INTERFACE_VERSION", "Backend", "get_backend"]

_ENTRY_POINTS = "tinytensor.backends"
_BUILT_IN = {"meta": "MetaBackend", "reference": "ReferenceBackend"}

_host = CpuBackend(device("cpu"))
_backends: dict[Any, Backend] = {None: _host, "cpu": _host, _host.device: _host}
install_host(_host)


def get_backend(name: device | str | int | None = None) -> Backend:
    """The back end of a device, loaded on first use. None means the cpu, an int that GPU."""
    backend = _backends.get(name)
    if backend is None:
        wanted = device("cuda", name) if isinstance(name, int) else device(name or "")
        backend = _open(wanted)
        # Two names may mean one device, as "cuda" and "cuda:0" do.
        backend = _backends[name] = _backends.setdefault(backend.device, backend)
    return backend


def _open(wanted: device) -> Backend:
    if wanted.type == "cpu" or wanted.type in _BUILT_IN:
        if wanted.index:
            raise RuntimeError(f"device: there is only one {wanted.type} device, so no {wanted}")
        if wanted.type == "cpu":
            return _host
        module = importlib.import_module(f"{__name__}.{wanted.type}")
        return getattr(module, _BUILT_IN[wanted.type])(device(wanted.type))

    from importlib.metadata import entry_points  # slow to import, and most programs never ask

    plugins = entry_points(group=_ENTRY_POINTS)
    if wanted.type not in plugins.names:
        known = ", ".join(sorted({"cpu", *_BUILT_IN, *plugins.names}))
        raise RuntimeError(f"device: no back end is called {wanted.type!r}; installed are {known}")
    backend_class = plugins[wanted.type].load()
    version = getattr(backend_class, "interface_version", None)
    if version != INTERFACE_VERSION:
        raise RuntimeError(
            f"device: the {wanted.type!r} back end was written for interface version {version}, "
            f"and this tinytensor has version {INTERFACE_VERSION}"
        )
    return backend_class(wanted)
