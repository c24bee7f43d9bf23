"""A job of several processes. No rank is left waiting for one that has failed or ended."""

from __future__ import annotations

import atexit
import contextlib
import faulthandler
import io
import os
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

from tinytensor import _launch
from tinytensor.devices.cpu import threads
from tinytensor.distributed import _work
from tinytensor.distributed._job import Alone, DistBackendError, GroupKey, HostCommunicator, Job
from tinytensor.distributed._mpi import MpiCommunicator, library

_HERE, _GO, _GOODBYE = range(3)  # tags
_INTERRUPTED = "was interrupted, by Ctrl-C or by the launcher because another rank has died"


def _unlink_shared_memory() -> None:
    """MPICH removes its files only at a normal end. Once all ranks have them open, they can go."""
    with contextlib.suppress(OSError):
        for line in Path("/proc/self/maps").read_text(errors="replace").splitlines():
            if (path := line.rpartition(" ")[2]).startswith("/dev/shm/mpich_shm_"):
                Path(path).unlink(missing_ok=True)


class MpiJob(Job):
    def __init__(self, timeout: float) -> None:
        super().__init__()
        self._departures: dict[int, tuple[float, Counter[GroupKey]]] = {}
        self._must_finalize = "mpi4py.MPI" not in sys.modules
        # MPI's start cannot be interrupted, so a timer outside Python has to end a long wait.
        faulthandler.dump_traceback_later(timeout, exit=True, file=2)
        try:
            self._mpi = library()
            self._control = self._mpi.COMM_WORLD.Dup()
            self._find_place()
        finally:
            faulthandler.cancel_dump_traceback_later()
        _unlink_shared_memory()
        if isinstance(sys.stdout, io.TextIOWrapper):  # whole lines, and none lost to a kill
            sys.stdout.reconfigure(line_buffering=True, write_through=False)
        self._report, sys.excepthook = sys.excepthook, self._report_and_fail
        atexit.register(self._leave)

    def _find_place(self) -> None:
        mpi, world = self._mpi, self._control
        machine = world.Split_type(mpi.COMM_TYPE_SHARED, world.rank)
        node = machine.bcast(world.exscan(int(machine.rank == 0)) or 0)
        host = "localhost" if machine.size == world.size else world.bcast(mpi.Get_processor_name())
        self.place = _launch.Place(world.rank, world.size, machine.rank, machine.size, node, host)
        threads.share_cores(machine.allgather(threads.allowed_cpus()))
        machine.Free()

    def connect(self, name: str, ranks: tuple[int, ...], timeout: float) -> HostCommunicator:
        if len(ranks) == 1:
            return Alone()
        self.meet(name, ranks, timeout)  # the next call would wait for ever
        with _work.lock:
            everyone = self._control.Get_group()
            members = everyone.Incl(ranks)
            communicator = MpiCommunicator(self._control.Create_group(members), ranks)
            members.Free()
            everyone.Free()
        return communicator

    def meet(self, name: str, ranks: tuple[int, ...], timeout: float) -> None:
        first, *others = ranks
        if self.place.rank != first:
            self._signal(first, _HERE)
            self._await(name, [first], _GO, 2 * timeout)  # so that its report comes before ours
            return
        self._await(name, others, _HERE, timeout)
        for rank in others:
            self._signal(rank, _GO)

    def _signal(self, rank: int, tag: int) -> None:
        with _work.lock:
            self._control.Isend(b"", rank, tag).Free()

    def _await(self, name: str, missing: list[int], tag: int, timeout: float) -> None:
        missing, began = list(missing), time.monotonic()
        while True:
            with _work.lock:
                for rank in [rank for rank in missing if self._control.Iprobe(rank, tag)]:
                    self._control.Recv(bytearray(), rank, tag)
                    missing.remove(rank)
                gone = [rank for rank in missing if self.has_left(rank)]
            if not missing:
                return
            if gone:
                raise DistBackendError(f"{name}: rank {gone[0]} has ended without making this call")
            if time.monotonic() - began > timeout:
                self.give_up(_work.PATIENCE_AFTER_TIMEOUT)
                raise DistBackendError(
                    f"{name}: timed out after {timeout:g} s, waiting for the ranks {missing}"
                )
            _work.pause(began)

    def departures(self) -> dict[int, tuple[float, Counter[GroupKey]]]:
        with _work.lock:
            while (message := self._control.improbe(tag=_GOODBYE)) is not None:
                rank, started = message.recv()
                self._departures[rank] = time.monotonic(), started
        return self._departures

    def _report_and_fail(self, *exception: Any) -> None:
        """The hook for an exception that nothing has caught."""
        try:
            self._report(*exception)
        finally:
            self.fail(exception[0])

    def fail(self, kind: type[BaseException]) -> None:
        if self.pid == os.getpid():
            is_signal = issubclass(kind, KeyboardInterrupt)
            self._abort(_INTERRUPTED if is_signal else f"failed with {kind.__name__}", 1)

    def _abort(self, reason: str, status: int) -> None:
        with contextlib.suppress(OSError, ValueError):
            sys.stdout.flush()
        with contextlib.suppress(OSError, ValueError):
            who = f"rank {self.place.rank} of {self.place.size}"
            print(f"distributed: {who} {reason}; ending the job", file=sys.stderr, flush=True)
        if not self._mpi.Is_finalized():
            with _work.lock:
                self._control.Abort(status)

    def _leave(self) -> None:
        """Tell the others how far this rank came, and sleep until they have ended too."""
        if self.pid != os.getpid() or self._mpi.Is_finalized():
            return
        others = [rank for rank in range(self.place.size) if rank != self.place.rank]
        news, began = (self.place.rank, self.started), time.monotonic()
        with _work.lock:
            sends = [self._control.isend(news, rank, _GOODBYE) for rank in others]
        try:
            while len(self.departures()) < len(others):
                if time.monotonic() - began > self.patience:
                    self._abort("has ended after a failure, and the others have not", self.status)
                _work.pause(began)
        except KeyboardInterrupt:
            self.fail(KeyboardInterrupt)
        with _work.lock:
            self._mpi.Request.Waitall(sends)
            _work.abandon_all()
            if self._must_finalize:
                self._mpi.Finalize()
