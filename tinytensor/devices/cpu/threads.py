"""How many threads the cpu kernels use."""

from __future__ import annotations

import math
import operator
import os
import warnings

from tinytensor._cext import parallel

get_num_threads = parallel.get_num_threads

_MOST_THREADS = 1024  # OpenMP ends the process if it cannot start a thread
_is_chosen = False  # by `set_num_threads`


def set_num_threads(count: int, /) -> None:
    """Use at most `count` threads in each cpu operator."""
    global _is_chosen
    if not 1 <= operator.index(count) <= _MOST_THREADS:
        raise RuntimeError(f"set_num_threads: expected 1 to {_MOST_THREADS}, got {count}")
    if count > 1 and not parallel.HAS_OPENMP:
        warnings.warn("tinytensor was built without OpenMP, and runs on one thread", stacklevel=2)
    parallel.use_threads(count)
    _is_chosen = True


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


def allowed_cpus() -> set[int]:
    """The hardware threads that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))


def _physical_cores() -> int:
    """Two hardware threads share one core's vector units."""
    topology = "/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
    return len({tuple(_read(topology.format(cpu))) or cpu for cpu in allowed_cpus()})


def _default_count(rivals: int = 1, ranks: int = 1) -> int:
    """`rivals` processes share our cores, and `ranks` share the container."""
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if asked.isdecimal() and int(asked) > 0:
        return min(int(asked), _MOST_THREADS)
    return max(int(min(_physical_cores() / rivals, _container_quota() / ranks, _MOST_THREADS)), 1)


def share_cores(cpus_by_rank: list[set[int]]) -> None:
    """Take one rank's share of this machine, unless the program has chosen a count itself."""
    if not _is_chosen:
        rivals = sum(not cpus.isdisjoint(allowed_cpus()) for cpus in cpus_by_rank)
        parallel.use_threads(_default_count(rivals, len(cpus_by_rank)))


parallel.use_threads(_default_count())
os.register_at_fork(after_in_child=parallel.after_fork)
