"""`cupy.cuda.nccl`, for emulated GPUs in the ranks of a real MPI job.

A group of calls is carried out at its end, by messages between pairs of ranks. As NCCL does, it
takes only memory of the communicator's device, and refuses ranks whose calls differ.
"""

import functools
import itertools

import numpy as np

from tests.cuda.emulator import hardware
from tests.cuda.emulator.cupy import _round_bits, _values
from tests.cuda.emulator.hardware import KernelError, calls, thread

available = True

_TYPES = ["i1", "u1", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "u2"]  # the last is bfloat16
_OPERATORS = [np.add, np.multiply, np.maximum, np.minimum]
_numbers = itertools.count()
_queued = None


def get_unique_id():
    return str(next(_numbers)).encode()


def groupStart():
    global _queued
    _queued = []


def groupEnd():
    global _queued
    steps, _queued = _queued, None
    for _ in range(2):  # a send ends only in the second round, once the receives are done
        for step in steps:
            next(step, None)


def _queue(method):
    @functools.wraps(method)
    def queued(self, *arguments):
        if thread.device != self._device or self._peers is None:
            raise KernelError("this communicator is closed, or its device is not the current one")
        calls[f"nccl {method.__name__}"] += 1
        _queued.append(method(self, *arguments))

    return queued


def _memory(address, count, datatype):
    dtype = np.dtype(_TYPES[datatype])
    return hardware.view(address, (count,), (dtype.itemsize,), dtype)


def _combined(arrays, op):
    if arrays[0].dtype != np.uint16:
        return functools.reduce(_OPERATORS[op], arrays)
    return _round_bits(functools.reduce(_OPERATORS[op], map(_values, arrays)), 16)


class NcclCommunicator:
    def __init__(self, ndev, commId, rank):
        from mpi4py import MPI

        assert ndev == MPI.COMM_WORLD.size, "the stand-in serves only groups of all ranks"
        self._peers, self._device = MPI.COMM_WORLD.Split(0, rank), thread.device
        ids, devices = zip(*self._peers.allgather((commId, self._device)), strict=True)
        if len(set(ids)) != 1 or len(set(devices)) != ndev:
            raise KernelError("NCCL needs one id, and a device for each rank")

    def _all(self, address, count, datatype, *settings):
        own = (count, datatype, *settings), _memory(address, count, datatype)
        forms, arrays = zip(*self._peers.allgather(own), strict=True)
        if len(set(forms)) != 1:
            raise KernelError(f"the ranks' calls differ: {forms}")
        return arrays

    @_queue
    def broadcast(self, sendbuff, recvbuff, count, datatype, root, stream):
        _memory(recvbuff, count, datatype)[:] = self._all(sendbuff, count, datatype, root)[root]
        yield

    @_queue
    def allReduce(self, sendbuf, recvbuf, count, datatype, op, stream):
        total = _combined(self._all(sendbuf, count, datatype, op), op)
        _memory(recvbuf, count, datatype)[:] = total
        yield

    @_queue
    def reduce(self, sendbuf, recvbuf, count, datatype, op, root, stream):
        total = _combined(self._all(sendbuf, count, datatype, op, root), op)
        if self._peers.rank == root:
            _memory(recvbuf, count, datatype)[:] = total
        yield

    @_queue
    def allGather(self, sendbuf, recvbuf, count, datatype, stream):
        whole = np.concatenate(self._all(sendbuf, count, datatype))
        _memory(recvbuf, len(whole), datatype)[:] = whole
        yield

    @_queue
    def reduceScatter(self, sendbuf, recvbuf, recvcount, datatype, op, stream):
        total = _combined(self._all(sendbuf, recvcount * self._peers.size, datatype, op), op)
        _memory(recvbuf, recvcount, datatype)[:] = np.split(total, self._peers.size)[
            self._peers.rank
        ]
        yield

    @_queue
    def send(self, sendbuf, count, datatype, peer, stream):
        request = self._peers.isend(_memory(sendbuf, count, datatype), peer)
        yield
        request.wait()

    @_queue
    def recv(self, recvbuf, count, datatype, peer, stream):
        _memory(recvbuf, count, datatype)[:] = self._peers.recv(source=peer).reshape(count)
        yield

    def check_async_error(self):
        calls["nccl checks"] += 1

    def destroy(self):
        self._peers = None

    def abort(self):
        self._peers = None
