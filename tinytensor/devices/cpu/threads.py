"""How many threads the cpu kernels use."""

from __future__ import annotations

import math
import operator
import os
import warnings

from tinytensor._cext import parallel

get_num_threads = parallel.get_num_threads

_MOST_THREADS = 1024  # OpenMP ends the process if it cannot start a thread


def set_num_threads(count: int, /) -> None:
    """Use at most `count` threads in each cpu operator."""
    if not 1 <= operator.index(count) <= _MOST_THREADS:
        raise RuntimeError(f"set_num_threads: expected 1 to {_MOST_THREADS}, got {count}")
    if count > 1 and not parallel.HAS_OPENMP:
        warnings.warn("tinytensor was built without OpenMP, and runs on one thread", stacklevel=2)
    parallel.use_threads(count)


def _read(*paths: str) -> list[str]:
    words = []
    try:
        for path in paths:
            with open(path, encoding="ascii") as file:
                words += file.read().split()
    except OSError:
        return []
    return words


def _container_quota() -> float:
    """How many cores' worth of time the cgroup allows, in version 2 or version 1."""
    old = "/sys/fs/cgroup/cpu/cpu.cfs_"
    words = _read("/sys/fs/cgroup/cpu.max") or _read(old + "quota_us", old + "period_us")
    if len(words) != 2 or not words[0].isdigit():
        return math.inf
    return math.ceil(int(words[0]) / int(words[1]))


def _physical_cores() -> int:
    """The cores that we may run on. Two hardware threads share one core's vector units."""
    if not hasattr(os, "sched_getaffinity"):
        return os.cpu_count() or 1
    topology = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
    return len({tuple(_read(topology.format(cpu))) or cpu for cpu in os.sched_getaffinity(0)})


def _default_count() -> int:
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if asked.isdecimal() and int(asked) > 0:
        return min(int(asked), _MOST_THREADS)
    return int(min(_physical_cores(), _container_quota(), _MOST_THREADS))


parallel.use_threads(_default_count())
os.register_at_fork(after_in_child=parallel.after_fork)
