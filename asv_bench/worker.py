"""What `compare.py` asks of the process that holds one library."""

from __future__ import annotations

import importlib
import re
import timeit
from pathlib import Path

import numpy as np

from benchmarks.cases import prepare
from benchmarks.cases.steps import Library, Step

ROUND = 0.1  # seconds that one turn lasts at least

lib: Library
step: Step


def start(name: str, threads: int) -> None:
    global lib
    lib = importlib.import_module(name)
    lib.set_num_threads(threads)


def version() -> str:
    return str(lib.__version__)


def first_results(family: str, case: str) -> list[np.ndarray]:
    """Set the case up. Two steps, since the second shows what a training step did to weights."""
    global step
    step, arrays = prepare(lib, family, case), []
    for _ in range(2):
        result = step()
        for tensor in result if isinstance(result, tuple) else [result]:
            arrays.append(np.array(tensor.detach().double().numpy()))
    return arrays


def seconds_per_step() -> float:
    timer = timeit.Timer(step, "import gc; gc.enable()")  # as in a real program
    timer.timeit(1)  # wakes the threads and fills the caches
    count = 1
    while (seconds := timer.timeit(count)) < ROUND:
        count = max(2 * count, min(100 * count, int(1.2 * count * ROUND / seconds)))
    return seconds / count


def _megabytes(field: str) -> float:
    """From Linux's own record. `getrusage` would count the parent's peak too."""
    status = Path("/proc/self/status").read_text(encoding="ascii")
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) * 1024 / 1e6


def memory(family: str, case: str) -> tuple[float, float]:
    """The size of a fresh process after its imports, and how far the case's peak lies above it."""
    weights = lib.nn.Linear(1, 1).parameters()
    if family == "optimizers" or case.endswith("_train"):
        lib.optim.SGD(weights)  # PyTorch's first optimizer imports a good deal more
    imported = _megabytes("VmRSS")
    run = prepare(lib, family, case)
    for _ in range(5):
        run()
    return imported, _megabytes("VmHWM") - imported
