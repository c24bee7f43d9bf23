"""This process as one rank of a job: starting MPI, sharing the cores, failing and leaving."""

from __future__ import annotations

import importlib.util
import math
import os
import sys
import time
from abc import abstractmethod
from collections import Counter
from typing import TYPE_CHECKING, Any

from tinytensor import _launch
from tinytensor.devices.communicator import Communicator, IsDone, Parcels

if TYPE_CHECKING:
    from tinytensor._tensor import Tensor

DEFAULT_TIMEOUT = 1800.0  # seconds
_LATE_START = 60  # for which a rank that has failed waits to tell the others

GroupKey = tuple[tuple[int, ...], int]  # the members, and how many earlier groups had the same


class DistError(RuntimeError):
    """Something went wrong between processes."""

    __module__ = "tinytensor.distributed"


class DistBackendError(DistError):
    """A transfer failed, timed out or can never finish."""

    __module__ = "tinytensor.distributed"


def is_available() -> bool:
    """Whether the extra `distributed` is installed."""
    return importlib.util.find_spec("mpi4py") is not None


def _at_once() -> bool:
    return True


class HostCommunicator(Communicator):
    """Every group has one, whatever devices its tensors are on."""

    @abstractmethod
    def compare(self, call: str) -> IsDone:
        """Raise on every rank, unless all describe their next call in the same words."""


class Alone(HostCommunicator):
    """For a group of one rank, which has nobody to talk to."""

    def compare(self, call: str) -> IsDone:
        return _at_once

    def broadcast(self, tensor: Tensor, root: int) -> IsDone:
        return _at_once

    def all_reduce(self, tensor: Tensor, op: str) -> IsDone:
        return _at_once

    def reduce(self, tensor: Tensor, op: str, root: int) -> IsDone:
        return _at_once

    def all_gather(self, out: Tensor) -> IsDone:
        return _at_once

    def reduce_scatter(self, out: Tensor, input: Tensor, op: str) -> IsDone:
        out.copy_(input)
        return _at_once

    def exchange(self, sends: Parcels, receives: Parcels) -> IsDone:
        return _at_once


class Job:
    """A job of one process, without MPI. `_mpi_job.py` has the job of several."""

    def __init__(self) -> None:
        self.place, self.pid = _launch.Place(), os.getpid()
        self.started: Counter[GroupKey] = Counter()  # how many collectives each group has begun
        self.status, self.patience = 1, math.inf

    def connect(self, name: str, ranks: tuple[int, ...], timeout: float) -> HostCommunicator:
        """Host transfers among `ranks`, all of which make this call."""
        return Alone()

    def meet(self, name: str, ranks: tuple[int, ...], timeout: float) -> None:
        """A barrier, at which the first of `ranks` can tell who is missing."""

    def departures(self) -> dict[int, tuple[float, Counter[GroupKey]]]:
        """For each rank that has reached its end: when we heard of it, and its `started`."""
        return {}

    def has_left(self, rank: int) -> bool:
        """Whether `rank` ended so long ago that its last messages must have arrived."""
        return time.monotonic() - self.departures().get(rank, (math.inf,))[0] > 2

    def give_up(self, patience: float, status: int = 1) -> None:
        """At exit, wait only `patience` seconds for the other ranks, and then end them."""
        if patience < self.patience:
            self.status, self.patience = status, patience

    def fail(self, kind: type[BaseException]) -> None:
        """Nothing has caught an exception of this kind, so end the other ranks too."""

    def note_exit(self, code: Any) -> None:
        """The program has called `sys.exit(code)`. A failure ends the other ranks too."""
        if code not in (None, 0):
            self.give_up(3, code if isinstance(code, int) else 1)


_job: Job | None = None


def current(timeout: float = DEFAULT_TIMEOUT) -> Job:
    """The job, which the first call joins."""
    global _job
    if _job is None:
        if not is_available():
            raise ModuleNotFoundError(
                'distributed needs mpi4py: run `pip install ".[distributed]"` in a clone of '
                "tinytensor, and `pip install mpich` if the machine has no MPI",
                name="mpi4py",
            )
        if _launch.has_peers():
            import tinytensor.distributed._mpi_job as mpi_job

            _job = mpi_job.MpiJob(timeout)
        else:
            _job = Job()
    elif _job.pid != os.getpid():  # a forked child, which must not touch its parent's MPI
        _job = Job()
    return _job


def prepare() -> None:
    """In a launched process, do what cannot wait for `init_process_group`."""
    if not (_launch.has_peers() and is_available()):
        return
    _launch.protect_output()
    report = sys.excepthook

    def fail(*exception: Any) -> None:
        try:
            report(*exception)
        finally:
            if _job is None and _launch.has_peers():  # the others may be waiting for MPI to start
                current(_LATE_START).fail(exception[0])

    sys.excepthook = fail


def enter_as_rank() -> Job | None:
    """Prepare a program that a launcher has started, as torchrun would."""
    rank, size = _launch.announced() or (0, 1)
    if _launch.has_peers() and is_available():
        try:
            place = current().place
        except ImportError as error:
            sys.exit(f"run: {error}")
        if place.size != size > 1:
            sys.exit(f"run: {wrong_launcher(size, place.size)}")
    else:  # one task, or tasks with no MPI, which may not need each other
        local_rank = int(os.environ.get("SLURM_LOCALID", rank))
        place = _launch.Place(rank, size, local_rank)
    place.export()
    return _job


def wrong_launcher(size: int, found: int) -> str:
    return (
        f"the launcher started {size} processes, but MPI sees {found}. Use the mpiexec of the MPI "
        "that mpi4py loads, or give srun --mpi=pmi2 (MPICH) or --mpi=pmix (Open MPI)"
    )
