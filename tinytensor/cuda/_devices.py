"""Finding, describing and choosing a GPU."""

from __future__ import annotations

import dataclasses
import operator
from typing import Any

from tinytensor import _types
from tinytensor.devices import get_backend, opened, plugin_class
from tinytensor.operators._allocation import Device

__all__ = [
    "can_device_access_peer",
    "current_device",
    "device",
    "device_count",
    "device_of",
    "get_arch_list",
    "get_device_capability",
    "get_device_name",
    "get_device_properties",
    "get_sync_debug_mode",
    "init",
    "is_available",
    "is_bf16_supported",
    "is_initialized",
    "is_tf32_supported",
    "set_device",
    "set_sync_debug_mode",
    "synchronize",
]

_DEBUG_MODES = ("default", "warn", "error")


def index_of(which: Any) -> int | None:
    """The number of the GPU that an argument names. None means the current one."""
    if which is None:
        return None
    if isinstance(which, device):
        return which.idx
    if not isinstance(which, (str, _types.device)):
        return operator.index(which)
    named = _types.device(which)
    if named.type != "cuda":
        raise ValueError(f"cuda: expected a cuda device, got {named}")
    return named.index


def backend_of(which: Any = None) -> Any:
    """The plugin's back end for a GPU, started if need be."""
    index = index_of(which)
    return get_backend("cuda" if index is None else index)


def device_count() -> int:
    """The number of GPUs that can be used. It never raises."""
    try:
        plugin: Any = plugin_class("cuda")
        return plugin.device_count()
    except Exception:  # a broken installation may fail in any way; using the device says how
        return 0


def is_available() -> bool:
    """Whether CuPy, a driver and a GPU are all there. It never raises."""
    return device_count() > 0


def is_initialized() -> bool:
    """Whether the program has used a GPU yet."""
    return bool(opened("cuda"))


def init() -> None:
    """Start the current GPU now, and not on first use."""
    backend_of()


def current_device() -> int:
    """The GPU that "cuda" means in this thread."""
    return backend_of().device.index


def set_device(device: Device) -> None:
    """Choose the GPU that "cuda" means in this thread. A negative number changes nothing."""
    index = index_of(device)
    if index is None:
        raise ValueError(f"set_device: expected a device with an index, got {device}")
    if index >= 0:
        backend_of(index).gpu.select()


class device:
    """`set_device` for a block."""

    def __init__(self, device: Any) -> None:
        index = index_of(device)
        self.idx, self.prev_idx = current_device() if index is None else index, -1

    def __enter__(self) -> None:
        if self.idx >= 0:
            self.prev_idx = current_device()
            set_device(self.idx)

    def __exit__(self, *exception: object) -> None:
        set_device(self.prev_idx)


class device_of(device):
    """`device` of a tensor or a storage. If that is not on a GPU, nothing changes."""

    def __init__(self, obj: Any) -> None:
        super().__init__(obj.device.index if obj.is_cuda else -1)


def synchronize(device: Device = None) -> None:
    """Wait for all streams of a GPU, and raise any error that its kernels have found."""
    backend_of(device).synchronize()


def set_sync_debug_mode(debug_mode: int | str) -> None:
    """What to do when a copy or `item` waits for the GPU: 0 or "default", "warn" or "error"."""
    level = _DEBUG_MODES.index(debug_mode) if debug_mode in _DEBUG_MODES else debug_mode
    if level not in (0, 1, 2):
        raise RuntimeError(
            f"set_sync_debug_mode: expected 0 to 2 or one of {_DEBUG_MODES}, got {level!r}"
        )
    type(backend_of()).sync_debug_mode = level


def get_sync_debug_mode() -> int:
    """The level last given to `set_sync_debug_mode`."""
    return backend_of().sync_debug_mode


@dataclasses.dataclass(frozen=True)
class _CudaDeviceProperties:
    name: str
    major: int
    minor: int
    total_memory: int
    multi_processor_count: int
    max_threads_per_multi_processor: int
    regs_per_multiprocessor: int
    shared_memory_per_block: int
    warp_size: int
    L2_cache_size: int
    is_integrated: int
    is_multi_gpu_board: int


def get_device_properties(device: Device = None) -> _CudaDeviceProperties:
    """A GPU's name, compute capability and sizes."""
    return _CudaDeviceProperties(**backend_of(device).gpu.properties)


def get_device_name(device: Device = None) -> str:
    """Such as "NVIDIA H100 80GB HBM3"."""
    return get_device_properties(device).name


def get_device_capability(device: Device = None) -> tuple[int, int]:
    """The compute capability, as (major, minor)."""
    return divmod(backend_of(device).capability, 10)


def get_arch_list() -> list[str]:
    """The architectures that kernels can be compiled for."""
    return [f"sm_{number}" for number in backend_of().architectures()] if is_available() else []


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Whether bfloat16 works. Before compute capability 8.0 it is emulated, and slow."""
    return is_available() and (including_emulation or is_tf32_supported())


def is_tf32_supported() -> bool:
    """Whether the current GPU has TF32 tensor cores."""
    return is_available() and get_device_capability() >= (8, 0)


def can_device_access_peer(device: Device, peer_device: Device) -> bool:
    """Whether one GPU can reach the other's memory without the host."""
    return backend_of(device).gpu.can_reach(backend_of(peer_device).device.index)
