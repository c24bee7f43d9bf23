"""Keeps child processes from outliving their parent."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Sequence
from multiprocessing.connection import wait
from typing import Any

_LOOK_EVERY = 0.5  # seconds


def follow_parent() -> None:
    """End this process when its parent ends, even if that is killed and this one is busy."""
    parent, parent_id = multiprocessing.parent_process(), os.getppid()
    assert parent is not None

    def watch() -> None:
        # The pipe stays open if the parent has forked again, so the process id counts too.
        while not wait([parent.sentinel], _LOOK_EVERY) and os.getppid() == parent_id:
            pass
        os._exit(1)

    threading.Thread(target=watch, name="follow_parent", daemon=True).start()


def end_all(processes: Sequence[Any], patience: float) -> None:
    """Give processes `patience` seconds to end by themselves, and kill the rest."""
    deadline = time.monotonic() + patience
    try:
        for process in processes:
            process.join(max(deadline - time.monotonic(), 0))
    finally:
        for process in processes:
            process.kill()
        for process in processes:
            process.join()


def signal_name(exit_code: int) -> str | None:
    """The signal that ended a process, if one did."""
    names = {-member.value: member.name for member in signal.Signals}
    return names.get(exit_code, f"signal {-exit_code}" if exit_code < 0 else None)


def describe_exit(exit_code: int) -> str:
    name = signal_name(exit_code)
    return f"was killed by {name}" if name else f"ended with exit code {exit_code}"
