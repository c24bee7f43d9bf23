"""The accelerator, under names that do not say which kind it is. Here it is always `cuda`."""

from __future__ import annotations

from typing import Any

from tinytensor import _types, cuda
from tinytensor._lazy import offer as _offer

is_available, device_count, synchronize = cuda.is_available, cuda.device_count, cuda.synchronize
current_device_index = current_device_idx = cuda.current_device
set_device_index = set_device_idx = cuda.set_device
current_stream, set_stream = cuda.current_stream, cuda.set_stream

empty_cache, memory_stats, get_memory_info = cuda.empty_cache, cuda.memory_stats, cuda.mem_get_info
memory_allocated, max_memory_allocated = cuda.memory_allocated, cuda.max_memory_allocated
memory_reserved, max_memory_reserved = cuda.memory_reserved, cuda.max_memory_reserved
reset_peak_memory_stats = cuda.reset_peak_memory_stats
reset_accumulated_memory_stats = cuda.reset_accumulated_memory_stats


def current_accelerator(check_available: bool = False) -> _types.device | None:
    """The type of the accelerator, or None. It is always checked, as any install may have none."""
    return _types.device("cuda") if is_available() else None


def device_index(device: int | None, /) -> Any:
    """`set_device_index` for a block. None changes nothing."""
    return cuda.device(-1 if device is None else device)


_offer(globals())
