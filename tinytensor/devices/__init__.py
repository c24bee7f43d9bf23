"""Back ends, and the registry that finds one by its device name."""

from __future__ import annotations

import importlib
from typing import Any

from tinytensor._cext.storage import wrap_memory
from tinytensor._cext.tensor import install_host
from tinytensor._types import device
from tinytensor.devices.cpu import CpuBackend
from tinytensor.devices.interface import INTERFACE_VERSION, Backend, OutOfMemoryError

__all__ = ["INTERFACE_VERSION", "Backend", "OutOfMemoryError", "get_backend", "wrap_memory"]

_ENTRY_POINTS = "tinytensor.backends"
_BUILT_IN = {"meta": "MetaBackend", "reference": "ReferenceBackend"}

_host = CpuBackend(device("cpu"))
_backends: dict[Any, Backend] = {None: _host, "cpu": _host, _host.device: _host}
install_host(_host)

_plugins: dict[str, type[Backend]] = {}
# A plugin's name with no index follows its current device. This has any one of its devices.
_without_index: dict[Any, Backend] = {}


def get_backend(name: device | str | int | None = None) -> Backend:
    """The back end of a device, loaded on first use. None means the cpu, an int that GPU."""
    backend = _backends.get(name)
    if backend is not None:
        return backend
    backend = _without_index.get(name)
    if backend is None:
        wanted = device("" if name is None else name)
        backend = _backends.get(wanted) or _open(wanted)
        backend = _backends.setdefault(backend.device, backend)  # two names may mean one device
        if wanted.index is not None or backend.device.index is None:
            _backends[name] = backend
            return backend
        _without_index[name] = backend
    index = backend.current_index()
    return (
        backend if index == backend.device.index else get_backend(f"{backend.device.type}:{index}")
    )


def opened(device_type: str) -> list[Backend]:
    """The back ends of this type that the program has used."""
    return [
        b for name, b in list(_backends.items()) if name == b.device and name.type == device_type
    ]


def _open(wanted: device) -> Backend:
    if wanted.type == "cpu" or wanted.type in _BUILT_IN:
        if wanted.index:
            raise RuntimeError(f"device: there is only one {wanted.type} device, so no {wanted}")
        if wanted.type == "cpu":
            return _host
        module = importlib.import_module(f"{__name__}.{wanted.type}")
        return getattr(module, _BUILT_IN[wanted.type])(device(wanted.type))
    return plugin_class(wanted.type)(wanted)


def plugin_class(device_type: str) -> type[Backend]:
    """The class that a package has registered for this type of device."""
    if device_type in _plugins:
        return _plugins[device_type]

    from importlib.metadata import entry_points  # slow to import, and most programs never ask

    plugins = entry_points(group=_ENTRY_POINTS)
    if device_type not in plugins.names:
        known = ", ".join(sorted({"cpu", *_BUILT_IN, *plugins.names}))
        raise RuntimeError(f"device: no back end is called {device_type!r}; installed are {known}")
    backend_class = plugins[device_type].load()
    version = getattr(backend_class, "interface_version", None)
    if version != INTERFACE_VERSION:
        raise RuntimeError(
            f"device: the {device_type!r} back end was written for interface version {version}, "
            f"and this tinytensor has version {INTERFACE_VERSION}"
        )
    return _plugins.setdefault(device_type, backend_class)
