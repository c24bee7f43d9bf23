"""What a data set can learn about the worker process that it runs in."""

from __future__ import annotations

from typing import Any, NamedTuple


class WorkerInfo(NamedTuple):
    """`dataset` is this worker's own copy."""

    id: int
    num_workers: int
    seed: int
    dataset: Any


_worker_info: WorkerInfo | None = None


def get_worker_info() -> WorkerInfo | None:
    """The facts about this worker, or None in the main process."""
    return _worker_info
