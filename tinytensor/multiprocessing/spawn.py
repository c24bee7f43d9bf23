"""Runs one function in several processes, and fails as a whole if one of them fails."""

from __future__ import annotations

import multiprocessing
import sys
import traceback
from collections.abc import Callable
from multiprocessing.connection import wait
from typing import Any

from tinytensor.multiprocessing._children import describe_exit, end_all, follow_parent, signal_name

__all__ = [
    "ProcessContext", "ProcessException", "ProcessExitedException", "ProcessRaisedException",
    "SpawnContext", "spawn", "start_processes",
]  # fmt: skip

_PATIENCE = 30  # seconds between asking a process to end and killing it


class ProcessException(Exception):
    """Process number `error_index` failed."""

    def __init__(self, msg: str, error_index: int, error_pid: int, *details: Any) -> None:
        super().__init__(msg, error_index, error_pid, *details)
        self.msg, self.error_index, self.error_pid = msg, error_index, error_pid

    def __str__(self) -> str:
        return self.msg


class ProcessRaisedException(ProcessException):
    """A process raised an exception. The message has its traceback."""


class ProcessExitedException(ProcessException):
    """A process was killed, or exited with a code other than 0."""

    def __init__(
        self,
        msg: str,
        error_index: int,
        error_pid: int,
        exit_code: int,
        signal_name: str | None = None,
    ) -> None:
        super().__init__(msg, error_index, error_pid, exit_code, signal_name)
        self.exit_code, self.signal_name = exit_code, signal_name


def _run(function: Callable[..., Any], index: int, args: tuple[Any, ...], report: Any) -> None:
    follow_parent()
    try:
        function(index, *args)
    except KeyboardInterrupt:
        pass  # the parent has it too
    except Exception:
        report.send(traceback.format_exc())
        sys.exit(1)


class ProcessContext:
    """Processes that are running. `reports` has a pipe for the traceback of each."""

    def __init__(self, processes: list[Any], reports: list[Any]) -> None:
        self.processes, self._reports = processes, reports
        self.sentinels = {process.sentinel: index for index, process in enumerate(processes)}

    def pids(self) -> list[int]:
        """The id of each process."""
        return [process.pid for process in self.processes]

    def join(self, timeout: float | None = None, grace_period: float | None = None) -> bool:
        """Wait until some process ends, and say whether all have.

        If one failed, the others get `grace_period` seconds, then are ended, and this raises.
        """
        if not self.sentinels:
            return True
        watched = self.sentinels | {self._reports[i]: i for i in self.sentinels.values()}
        for index in sorted({watched[ready] for ready in wait(list(watched), timeout)}):
            if failure := self._collect(index):
                self._stop(grace_period or 0)
                raise failure
        return not self.sentinels

    def _collect(self, index: int) -> ProcessException | None:
        process, report = self.processes[index], self._reports[index]
        del self.sentinels[process.sentinel]
        try:
            trace = report.recv() if report.poll() else None
        except EOFError:
            trace = None
        if trace is not None:
            message = f"spawn: process {index} raised an exception:\n{trace}"
            return ProcessRaisedException(message, index, process.pid)
        process.join()
        if code := process.exitcode:
            message = f"spawn: process {index} {describe_exit(code)}"
            return ProcessExitedException(message, index, process.pid, code, signal_name(code))
        return None

    def _stop(self, grace_period: float) -> None:
        for process in self.processes:
            process.join(grace_period / len(self.processes))
        for process in self.processes:
            process.terminate()
        self.sentinels.clear()
        end_all(self.processes, _PATIENCE)


SpawnContext = ProcessContext


def start_processes(
    fn: Callable[..., Any],
    args: tuple[Any, ...] = (),
    nprocs: int = 1,
    join: bool = True,
    daemon: bool = False,
    start_method: str = "spawn",
) -> ProcessContext | None:
    """Call `fn(i, *args)` in each of `nprocs` processes. Unless told to `join`, return at once."""
    context: Any = multiprocessing.get_context(start_method)
    processes, reports = [], []
    try:
        for index in range(nprocs):
            reader, writer = context.Pipe(duplex=False)
            process = context.Process(target=_run, args=(fn, index, args, writer), daemon=daemon)
            process.start()
            writer.close()
            processes.append(process)
            reports.append(reader)
        running = ProcessContext(processes, reports)
        while join and not running.join():
            pass
    except BaseException:
        ProcessContext(processes, reports)._stop(0)
        raise
    return None if join else running


spawn = start_processes
