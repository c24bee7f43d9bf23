"""How much of a GPU's memory tensors hold, and how much waits in the pool for the next ones."""

from __future__ import annotations

import collections
from typing import Any

from tinytensor.cuda._devices import backend_of, is_initialized
from tinytensor.devices import opened
from tinytensor.operators._allocation import Device

__all__ = [
    "empty_cache",
    "get_per_process_memory_fraction",
    "ipc_collect",
    "max_memory_allocated",
    "max_memory_cached",
    "max_memory_reserved",
    "mem_get_info",
    "memory_allocated",
    "memory_cached",
    "memory_reserved",
    "memory_stats",
    "memory_summary",
    "reset_accumulated_memory_stats",
    "reset_max_memory_allocated",
    "reset_max_memory_cached",
    "reset_peak_memory_stats",
    "set_per_process_memory_fraction",
]


def empty_cache() -> None:
    """Give the pool's unused memory back to the driver, on every GPU."""
    backend: Any
    for backend in opened("cuda"):
        backend.memory.empty_cache()


def memory_stats(device: Device = None) -> dict[str, int]:
    """The current and peak bytes that are allocated and reserved. Empty before a GPU is used."""
    if not is_initialized():
        return collections.OrderedDict()
    memory = backend_of(device).memory
    figures = {
        "active_bytes": (memory.allocated(), memory.peak_allocated),
        "allocated_bytes": (memory.allocated(), memory.peak_allocated),
        "reserved_bytes": (memory.reserved(), memory.peak_reserved()),
    }
    return collections.OrderedDict(
        (f"{name}.all.{moment}", figure)
        for name, pair in figures.items()
        for moment, figure in zip(("current", "peak"), pair, strict=True)
    )


def memory_summary(device: Device = None, abbreviated: bool = False) -> str:
    """`memory_stats` as text. It is short in any case."""
    lines = [f"{name:28}{size / 2**20:12.1f} MiB" for name, size in memory_stats(device).items()]
    return "\n".join([f"Memory of {backend_of(device).device}", *lines])


def memory_allocated(device: Device = None) -> int:
    """The bytes that tensors hold, each rounded up to a multiple of 512."""
    return memory_stats(device).get("allocated_bytes.all.current", 0)


def max_memory_allocated(device: Device = None) -> int:
    """The most that `memory_allocated` has been since `reset_peak_memory_stats`."""
    return memory_stats(device).get("allocated_bytes.all.peak", 0)


def memory_reserved(device: Device = None) -> int:
    """The bytes that the pool has taken from the driver."""
    return memory_stats(device).get("reserved_bytes.all.current", 0)


def max_memory_reserved(device: Device = None) -> int:
    """The most that `memory_reserved` has been since `reset_peak_memory_stats`."""
    return memory_stats(device).get("reserved_bytes.all.peak", 0)


def reset_peak_memory_stats(device: Device = None) -> None:
    """Have the peaks start again from the present figures."""
    backend_of(device).memory.reset_peaks()


def reset_accumulated_memory_stats(device: Device = None) -> None:
    """`memory_stats` has no running totals, so there is nothing to reset."""


def ipc_collect() -> None:
    """No GPU memory is lent to other processes, so there is nothing to collect."""


def mem_get_info(device: Device = None) -> tuple[int, int]:
    """The free and the total bytes, as the driver sees them."""
    return backend_of(device).gpu.free_and_total_bytes()


def set_per_process_memory_fraction(fraction: float, device: Device = None) -> None:
    """Raise OutOfMemoryError once the pool would pass this share of the GPU's memory."""
    if not isinstance(fraction, float):
        raise TypeError(f"set_per_process_memory_fraction: expected a float, got {fraction!r}")
    if not 0 <= fraction <= 1:
        raise ValueError(f"set_per_process_memory_fraction: {fraction} is not between 0 and 1")
    backend_of(device).memory.limit(fraction)


def get_per_process_memory_fraction(device: Device = None) -> float:
    """The share last given to `set_per_process_memory_fraction`."""
    return backend_of(device).memory.fraction


memory_cached, max_memory_cached = memory_reserved, max_memory_reserved
reset_max_memory_allocated = reset_max_memory_cached = reset_peak_memory_stats
