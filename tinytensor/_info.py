"""What `python -m tinytensor info` prints: the build, the threads and the back ends."""

from __future__ import annotations

import platform
from collections.abc import Iterator
from importlib.metadata import entry_points

import numpy as np

import tinytensor
from tinytensor._cext import parallel, simd
from tinytensor.devices import get_backend


def _state_of(name: str) -> str:
    try:
        device = get_backend(name).device
    except Exception as error:  # a plugin may fail in any way, and the reason is the news
        return f"cannot load: {error}"
    return "ready" if device.index is None else f"ready, as {device}"


def lines() -> Iterator[str]:
    yield f"tinytensor {tinytensor.__version__}"
    yield f"Python {platform.python_version()}, NumPy {np.__version__}, {platform.machine()}"
    yield f"SIMD build: {simd.BUILD} (this processor runs {', '.join(simd.AVAILABLE)})"
    openmp = "OpenMP" if parallel.HAS_OPENMP else "built without OpenMP"
    yield f"threads: {tinytensor.get_num_threads()} ({openmp})"
    yield "back ends:"
    for name in (
        "cpu",
        "reference",
        "meta",
        *sorted(entry_points(group="tinytensor.backends").names),
    ):
        yield f"  {name}: {_state_of(name)}"
