"""What `mpiexec` or `srun` has told this process, and the same in the variables of torchrun."""

from __future__ import annotations

import contextlib
import io
import multiprocessing
import os
import sys
from pathlib import Path
from typing import NamedTuple

# The variables for the rank and the size. Slurm is last, since mpiexec may run inside its job.
_LAUNCHERS = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),  # the batch script itself has no step
)
_MPI_MARKS = ("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMI_ID", "PMIX_RANK")
_OWNER = "_TINYTENSOR_RANK_PID"  # a rank's children inherit its variables, and are not ranks


class Place(NamedTuple):
    """Where a process stands in its job, and among the ranks on its machine."""

    rank: int = 0
    size: int = 1
    local_rank: int = 0
    local_size: int = 1
    node: int = 0
    first_host: str = "localhost"

    def export(self) -> None:
        """Set the variables that a script written for torchrun reads."""
        names = ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE", "GROUP_RANK")
        os.environ.update(zip(names, map(str, self), strict=False))
        os.environ.setdefault("MASTER_ADDR", self.first_host)
        os.environ.setdefault("MASTER_PORT", "29500")  # scripts read it; nothing listens there
        os.environ[_OWNER] = str(os.getpid())


def _is_child_of_rank() -> bool:
    owner = os.environ.get(_OWNER, str(os.getpid()))
    return owner != str(os.getpid()) or multiprocessing.parent_process() is not None


def announced() -> tuple[int, int] | None:
    """The rank and the size according to the launcher, if there is one."""
    if _is_child_of_rank():
        return None
    for names in _LAUNCHERS:
        rank, size = (os.environ.get(name, "") for name in names)
        if rank.isdecimal() and size.isdecimal():
            is_shell = size == "1" and "SLURM_PTY_PORT" in os.environ  # srun --pty bash
            return None if is_shell else (int(rank), int(size))
    return None


def protect_output() -> None:
    """mpiexec.gforker closes a rank's output at the first byte outside ASCII, so escape those."""
    with contextlib.suppress(OSError):
        if Path(f"/proc/{os.getppid()}/exe").readlink().name == "mpiexec.gforker":
            os.environ["PYTHONIOENCODING"] = "ascii:backslashreplace"  # for the rank's children
            for stream in (sys.stdout, sys.stderr):
                if isinstance(stream, io.TextIOWrapper):
                    stream.reconfigure(encoding="ascii", errors="backslashreplace")


def has_peers() -> bool:
    """Whether MPI may find other ranks. A process that is alone never starts it."""
    launch = announced()
    if launch is not None and launch[1] == 1:
        return False
    return not _is_child_of_rank() and any(name in os.environ for name in _MPI_MARKS)
