"""Collectives between GPUs, by NCCL, on a stream of their own so that they overlap other work."""

from __future__ import annotations

import functools
import socket
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tinytensor._cext.dtypes import DType
from tinytensor._tensor import Tensor
from tinytensor.devices.communicator import Communicator, IsDone, Parcels
from tinytensor_cuda import runtime

if TYPE_CHECKING:
    from tinytensor_cuda.backend import CudaBackend

_BYTE = runtime.NCCL_TYPES["uint8"]


def connect(
    backend: CudaBackend, rank: int, size: int, gather: Callable[[Any], list[Any]]
) -> Communicator:
    """All ranks come to the same decision, since each hears what all the others have."""
    token = runtime.nccl_token(is_needed=rank == 0)
    places, tokens = zip(
        *gather(((socket.gethostname(), backend.gpu.bus_id()), token)), strict=True
    )
    if None in tokens:
        raise NotImplementedError(
            "NCCL is not installed for every rank; run `pip install nvidia-nccl-cu13`, or -cu12"
        )
    if len(set(places)) < size:
        raise NotImplementedError("NCCL needs a GPU for each rank, and two ranks share one")
    return NcclCommunicator(backend, runtime.Nccl(backend.gpu, size, tokens[0], rank), rank, size)


@functools.cache
def _stream_of(gpu: runtime.Gpu) -> Any:
    """One for all groups, because NCCL can deadlock if two of them run side by side."""
    return gpu.new_stream(-1)


class NcclCommunicator(Communicator):
    def __init__(self, backend: CudaBackend, nccl: runtime.Nccl, rank: int, size: int) -> None:
        self._backend, self._gpu, self._nccl = backend, backend.gpu, nccl
        self._rank, self._size, self._stream = rank, size, _stream_of(backend.gpu).ptr

    def _start(self, *calls: tuple[Any, ...]) -> IsDone:
        """Queue calls, each a name and its arguments, behind the work of the current stream."""
        self._backend.follow(self._stream, self._backend, self._gpu.current_stream().ptr)
        self._nccl.enqueue(calls, self._stream)
        event = self._gpu.new_event()
        self._gpu.record(event, self._stream)

        def is_done() -> bool:
            self._nccl.check()
            return self._gpu.is_event_done(event)

        return is_done

    def _elements(self, tensor: Tensor, op: str) -> tuple[int, int, int]:
        return tensor.numel(), runtime.NCCL_TYPES[tensor.dtype._name], runtime.NCCL_OPERATORS[op]

    def can_reduce(self, dtype: DType, op: str) -> bool:
        return dtype._name in runtime.NCCL_TYPES and op in runtime.NCCL_OPERATORS

    def broadcast(self, tensor: Tensor, root: int) -> IsDone:
        address = tensor.data_ptr()
        return self._start(("broadcast", address, address, tensor.nbytes, _BYTE, root))

    def all_reduce(self, tensor: Tensor, op: str) -> IsDone:
        address = tensor.data_ptr()
        return self._start(("allReduce", address, address, *self._elements(tensor, op)))

    def reduce(self, tensor: Tensor, op: str, root: int) -> IsDone:
        address = tensor.data_ptr()
        return self._start(("reduce", address, address, *self._elements(tensor, op), root))

    def all_gather(self, out: Tensor) -> IsDone:
        address, part = out.data_ptr(), out.nbytes // self._size
        return self._start(("allGather", address + self._rank * part, address, part, _BYTE))

    def reduce_scatter(self, out: Tensor, input: Tensor, op: str) -> IsDone:
        ends = input.data_ptr(), out.data_ptr()
        return self._start(("reduceScatter", *ends, *self._elements(out, op)))

    def exchange(self, sends: Parcels, receives: Parcels) -> IsDone:
        calls = [
            (name, tensor.data_ptr(), tensor.nbytes, _BYTE, peer)
            for name, parcels in (("send", sends), ("recv", receives))
            for peer, tensor in parcels
        ]
        return self._start(*calls)

    def close(self) -> None:
        self._nccl.close(is_idle=self._gpu.is_stream_done(self._stream))
