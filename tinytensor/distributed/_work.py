"""Transfers that are under way. MPI moves data only inside its calls, so someone must keep asking.

A thread that waits asks for itself. For the rest, one background thread asks, and that is how
gradients travel while backward runs.
"""

from __future__ import annotations

import math
import os
import threading
import time
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any

from tinytensor._lazy import first_use
from tinytensor._tensor import Tensor
from tinytensor.devices.communicator import IsDone
from tinytensor.distributed._job import DistBackendError

PATIENCE_AFTER_TIMEOUT = 30  # seconds that a rank then waits at exit; the other may be stuck

_SPIN = 0.003  # seconds for which a waiter only yields its core, before it starts to sleep
_SHORTEST_NAP, _LONGEST_NAP = 0.0005, 0.002

lock = threading.RLock()  # around every call to MPI
_background: dict[Work, None] = {}
_has_background = threading.Event()
_failed: list[Work] = []  # MPI may still write to their memory, so it is never freed
_thread: threading.Thread | None = None


def _start_afresh() -> None:
    global lock, _has_background, _thread
    lock, _has_background, _thread = threading.RLock(), threading.Event(), None
    abandon_all()


def abandon_all() -> None:
    """Make no more calls to MPI for the transfers in the background."""
    for work in _background:
        work._error = DistBackendError(f"{work._name}: this process is no longer in the job")
        work._is_moving, work._is_over = False, True
    _failed.extend(_background)
    _background.clear()


os.register_at_fork(after_in_child=_start_afresh)


def pause(began: float) -> None:
    """Let others use the core. The longer a wait has lasted, the less a late answer matters."""
    waited = time.monotonic() - began
    if waited < _SPIN:
        os.sched_yield()
    else:
        time.sleep(min(waited / 50, _LONGEST_NAP))


def _keep_moving() -> None:
    while _has_background.wait():
        with lock:
            works = list(_background)
            if not works:
                _has_background.clear()
                continue
        time.sleep(
            min(max((time.monotonic() - works[-1]._began) / 50, _SHORTEST_NAP), _LONGEST_NAP)
        )
        for work in works:
            work._advance()
        del works, work  # and so their tensors


def seconds(name: str, timeout: timedelta | None, default: float) -> float:
    if timeout is None:
        return default
    if not isinstance(timeout, timedelta):
        raise TypeError(f"{name}: timeout must be a datetime.timedelta, got {timeout!r}")
    if timeout < timedelta():
        raise ValueError(f"{name}: timeout cannot be negative, got {timeout}")
    return timeout.total_seconds() or default


class Work:
    """A transfer that has begun. Leave its tensors alone until `wait` has returned."""

    def __init__(
        self,
        name: str,
        is_done: IsDone,
        timeout: float,
        absentee: Callable[[], int | None],
        on_failure: Callable[[], None],
        finish: Callable[[], Sequence[Tensor]],
    ) -> None:
        self._name, self._is_done, self._timeout = name, is_done, timeout
        self._absentee, self._on_failure, self._finish = absentee, on_failure, finish
        self._began, self._deadline = time.monotonic(), math.inf
        self._is_moving, self._is_over = True, False  # in between, one thread finishes it
        self._error: Exception | None = None
        self._results: list[Tensor] = []
        self._future: Any = None
        self._sender: Callable[[], int] | None = None

    def _continue_in_background(self) -> Work:
        global _thread
        self._advance()
        with lock:
            if self._is_moving:
                _background[self] = None
                _has_background.set()
                if _thread is None:
                    _thread = threading.Thread(target=_keep_moving, name="transfers", daemon=True)
                    _thread.start()
        return self

    def _has_arrived(self) -> bool:
        if self._is_done():
            return True
        now = time.monotonic()
        if now - self._began > _SPIN and (rank := self._absentee()) is not None:
            raise RuntimeError(f"rank {rank} has ended without making this call")
        if now > self._deadline:
            raise RuntimeError(
                f"timed out after {self._timeout:g} s; every rank must make the same calls in the "
                "same order"
            )
        return False

    def _advance(self) -> None:
        with lock:
            if not self._is_moving:
                return
            try:
                if not self._has_arrived():
                    return
            except RuntimeError as error:
                self._error = DistBackendError(f"{self._name}: {error}")
                _failed.append(self)
                self._on_failure()
            self._is_moving = False
            _background.pop(self, None)
        try:
            if self._error is None:
                self._results = list(self._finish())
        except Exception as error:
            self._error = error
        finally:
            with lock:
                self._is_over, future = True, self._future
        if future is not None:
            self._resolve(future)

    def _resolve(self, future: Any) -> None:
        if self._error is None:
            future.set_result(self._results)
        else:
            future.set_exception(self._error)

    def _start_clock(self) -> None:
        self._deadline = min(self._deadline, time.monotonic() + self._timeout)

    def wait(self, timeout: timedelta | None = None) -> bool:
        """Block until it is done, or raise. After this `timeout`, one may wait again."""
        patience, began = seconds("wait", timeout, math.inf), time.monotonic()
        if patience == math.inf:
            self._start_clock()
        while not self.is_completed():
            if time.monotonic() - began > patience:
                raise DistBackendError(f"{self._name}: wait timed out after {patience:g} s")
            pause(began)
        if self._error is not None:
            raise self._error
        return True

    def synchronize(self) -> None:
        """The same as `wait`."""
        self.wait()

    def is_completed(self) -> bool:
        """Whether it has succeeded or failed. This does not block."""
        self._advance()
        return self._is_over

    def is_success(self) -> bool:
        """Whether nothing has gone wrong so far."""
        return self._error is None

    def exception(self) -> Exception | None:
        """What went wrong, if anything has."""
        return self._error

    def result(self) -> list[Tensor]:
        """The tensors that it writes, once it has."""
        self.wait()
        return self._results

    def source_rank(self) -> int:
        """The rank, in the group, that a receive took its message from."""
        if self._sender is None:
            raise RuntimeError(f"source_rank: {self._name} is not a receive")
        self.wait()
        return self._sender()

    _source_rank = source_rank

    def get_future(self) -> Any:
        """A `Future` of `result()`. Its callbacks may run on another thread."""
        with lock:
            if self._future is not None:
                return self._future
            future = self._future = first_use("tinytensor.futures").Future()
            future.wait = self.result  # a callback may wait, on the very thread that keeps asking
            self._start_clock()
            if self._is_over:
                self._resolve(future)
        return future


def finished(name: str, results: list[Tensor]) -> Work:
    """The `Work` of a call that did not need to wait."""
    work = Work(name, lambda: True, math.inf, lambda: None, lambda: None, lambda: results)
    return work._continue_in_background()
