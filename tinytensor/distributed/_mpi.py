"""Transfers of host memory, as MPI's nonblocking calls on the tensors' own bytes."""

from __future__ import annotations

import functools
import sys
import zlib
from collections.abc import Iterator
from typing import Any

import tinytensor
from tinytensor._cext.dtypes import DType
from tinytensor._tensor import Tensor
from tinytensor.devices.communicator import IsDone, Parcels, together
from tinytensor.distributed._job import HostCommunicator

MOST_BYTES = 2**30  # in one count. Before its version 4, MPI counts in 32 bits.

_TYPES = {
    "float32": "FLOAT",
    "float64": "DOUBLE",
    **{f"{u}int{bits}": f"{u}int{bits}_t".upper() for u in ("", "u") for bits in (8, 16, 32, 64)},
}
_OPERATORS = {"product": "PROD"}  # the other names are MPI's own
_OWN_OPERATORS = {"sum": "add", "product": "mul", "min": "minimum", "max": "maximum"}
_EXCHANGE = 0  # the tag of collectives; a program's own tags follow it
_WORDS = 120  # bytes of a call's description that travel; a checksum stands for the rest


@functools.cache
def library() -> Any:
    """mpi4py's MPI module. The first call starts MPI."""
    import mpi4py

    if "mpi4py.MPI" not in sys.modules:
        mpi4py.rc.finalize = False  # a forked child would finalize too
    try:
        from mpi4py import MPI
    except RuntimeError as error:
        raise ImportError(
            "distributed: mpi4py found no MPI library; load the cluster's, or run "
            f"`pip install mpich` ({error})"
        ) from None
    if not MPI.Is_initialized():
        MPI.Init_thread()
    if MPI.Query_thread() < MPI.THREAD_SERIALIZED:
        raise RuntimeError("distributed: MPI must be started with THREAD_SERIALIZED or more")
    return MPI


def _memory(tensor: Tensor) -> Any:
    if tensor.numel() == 0:
        return bytearray()
    start = tensor.storage_offset() * tensor.dtype.itemsize
    return tensor.untyped_storage()._window()[start : start + tensor.nbytes]


@functools.cache
def _run_of(nbytes: int) -> Any:
    """A datatype for one long run of bytes, so that the count is 1."""
    mpi, (blocks, rest) = library(), divmod(nbytes, MOST_BYTES)
    block = mpi.BYTE.Create_contiguous(MOST_BYTES)
    run = mpi.Datatype.Create_struct([blocks, rest], [0, nbytes - rest], [block, mpi.BYTE])
    block.Free()
    return run.Commit()


def _as_bytes(tensor: Tensor, parts: int = 1) -> list[Any]:
    """mpi4py's description of a message: memory, the count in each part, and a datatype."""
    nbytes = tensor.nbytes // parts
    form = (nbytes, library().BYTE) if nbytes <= MOST_BYTES else (1, _run_of(nbytes))
    return [_memory(tensor), *form]


@functools.cache
def _reduction(dtype: DType, op: str) -> tuple[Any, Any]:
    """MPI's datatype and operator. It has no 16-bit floats, and its min and max lose a NaN."""
    mpi = library()
    if dtype._name in _TYPES and not (dtype.is_floating_point and op in ("min", "max")):
        return getattr(mpi, _TYPES[dtype._name]), getattr(mpi, _OPERATORS.get(op, op.upper()))

    def combine(source: Any, target: Any, datatype: Any) -> None:
        if len(target):
            first, second = (tinytensor.frombuffer(part, dtype=dtype) for part in (source, target))
            getattr(tinytensor, _OWN_OPERATORS[op])(first, second, out=second)

    return getattr(mpi, f"UINT{8 * dtype.itemsize}_T"), mpi.Op.Create(combine, commute=True)


def _pieces(tensor: Tensor) -> Iterator[Any]:
    memory = _memory(tensor)
    return (memory[start : start + MOST_BYTES] for start in range(0, len(memory), MOST_BYTES))


class Receipt:
    """A receive, as an `IsDone` that also checks the size and knows the sender."""

    def __init__(self, request: Any, nbytes: int, must_fill: bool) -> None:
        self._checks = must_fill and nbytes <= MOST_BYTES
        self._request, self._nbytes, self.status = request, nbytes, library().Status()

    def __call__(self) -> bool:
        mpi = library()
        try:
            if not self._request.Test(self.status):
                return False
        except mpi.Exception as error:
            if error.Get_error_class() != mpi.ERR_TRUNCATE:
                raise
            raise RuntimeError(f"the tensor has {self._nbytes} bytes, and more were sent") from None
        if self._checks and (sent := self.status.Get_count()) != self._nbytes:
            raise RuntimeError(f"the tensor has {self._nbytes} bytes, and {sent} were sent")
        return True

    def cancel(self) -> None:
        """Keep a late message out of the tensor."""
        if self._request:
            self._request.Cancel()


class MpiCommunicator(HostCommunicator):
    def __init__(self, comm: Any, ranks: tuple[int, ...]) -> None:
        self._comm, self._ranks, self._mpi = comm, ranks, library()

    def compare(self, call: str) -> IsDone:
        text = call.encode()
        own = b"%-*.*s%08x" % (_WORDS, _WORDS, text, zlib.crc32(text))
        agreed = own * len(self._ranks)
        every = bytearray(agreed)
        request = self._comm.Iallgather(self._mpi.IN_PLACE, every)

        def is_done() -> bool:
            if not request.Test():
                return False
            if every != agreed:
                calls = [every[at : at + len(own)] for at in range(0, len(every), len(own))]
                odd = next(n for n, other in enumerate(calls) if other != calls[0])
                said = (
                    f"rank {self._ranks[n]} called {calls[n][:_WORDS].decode().rstrip()}"
                    for n in (0, odd)
                )
                raise RuntimeError(f"every rank must make the same call, but {' and '.join(said)}")
            return True

        return is_done

    def broadcast(self, tensor: Tensor, root: int) -> IsDone:
        return self._comm.Ibcast(_as_bytes(tensor), root).Test

    def all_reduce(self, tensor: Tensor, op: str) -> IsDone:
        kind, combine = _reduction(tensor.dtype, op)
        start, in_place = self._comm.Iallreduce, self._mpi.IN_PLACE
        return together([start(in_place, [piece, kind], combine).Test for piece in _pieces(tensor)])

    def reduce(self, tensor: Tensor, op: str, root: int) -> IsDone:
        kind, combine = _reduction(tensor.dtype, op)
        transfers = []
        for piece in _pieces(tensor):
            is_root = self._comm.rank == root
            ends = (self._mpi.IN_PLACE, [piece, kind]) if is_root else ([piece, kind], None)
            transfers.append(self._comm.Ireduce(*ends, combine, root).Test)
        return together(transfers)

    def all_gather(self, out: Tensor) -> IsDone:
        return self._comm.Iallgather(self._mpi.IN_PLACE, _as_bytes(out, self._comm.size)).Test

    def reduce_scatter(self, out: Tensor, input: Tensor, op: str) -> IsDone:
        if 0 < input.nbytes <= MOST_BYTES:
            kind, combine = _reduction(out.dtype, op)
            ends = [_memory(input), kind], [_memory(out), kind]
            return self._comm.Ireduce_scatter_block(*ends, combine).Test
        parts = list(input.view(self._comm.size, len(out)))
        parts[self._comm.rank] = out.copy_(parts[self._comm.rank])
        return together([self.reduce(part, op, root) for root, part in enumerate(parts)])

    def exchange(self, sends: Parcels, receives: Parcels) -> IsDone:
        incoming: list[IsDone] = [self.receive(tensor, peer) for peer, tensor in receives]
        return together(incoming + [self.send(tensor, peer) for peer, tensor in sends])

    def send(self, tensor: Tensor, peer: int, tag: int | None = None) -> IsDone:
        return self._comm.Isend(_as_bytes(tensor), peer, self._tag(tag)).Test

    def receive(self, tensor: Tensor, peer: int | None, tag: int | None = None) -> Receipt:
        source = self._mpi.ANY_SOURCE if peer is None else peer
        request = self._comm.Irecv(_as_bytes(tensor), source, self._tag(tag))
        return Receipt(request, tensor.nbytes, must_fill=tag is None)

    def _tag(self, tag: int | None) -> int:
        if tag is None:
            return _EXCHANGE
        if not 0 <= tag < (limit := self._mpi.COMM_WORLD.Get_attr(self._mpi.TAG_UB)):
            raise RuntimeError(f"this MPI takes tags from 0 to {limit - 1}, got {tag}")
        return tag + 1

    def close(self) -> None:
        if not self._mpi.Is_finalized():
            self._comm.Free()
