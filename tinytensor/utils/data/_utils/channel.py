"""Carries objects one way between two processes, through shared memory that is used over and over.

The sender pickles an object into the next of a ring of *slots*, and writes only the slot's place to
a socket, so it never waits. The receiver copies the bytes out into ordinary tensors. Two copies
cost less than the page faults on fresh shared memory would, and a batch that is kept holds no file.
"""

from __future__ import annotations

import copyreg
import io
import os
import pickle
import struct
from multiprocessing.reduction import ForkingPickler
from typing import Any

from tinytensor._cext.storage import Mapping, Storage
from tinytensor._pickling import reduce_storage
from tinytensor._storage import blank
from tinytensor._tensor import Tensor
from tinytensor.multiprocessing.reductions import anonymous_file

MOST_SLOTS = 128  # a socket takes this many notices without making the sender wait

_NOTICE = struct.Struct("3q")  # a slot's offset, the number of parts in it, and the file's length
_PAGE = 4096


def _itself(value: Any) -> Any:
    return value


def _reduce_storage(storage: Storage) -> tuple[Any, ...]:
    if storage.device.type != "cpu" or not len(storage):
        return reduce_storage(storage)
    readable = storage.clone() if storage._read_only else storage
    return _itself, (pickle.PickleBuffer(readable._window()),)


def _reduce_tensor(tensor: Tensor) -> Any:
    """A row of a large tensor travels without the rest."""
    if len(tensor.untyped_storage()) > 2 * tensor.nbytes:
        small = tensor.detach().clone().requires_grad_(tensor.requires_grad)
        vars(small).update(vars(tensor))
        return small.__reduce__()
    return tensor.__reduce__()


def pack(value: Any) -> list[Any]:
    """The parts of an object: its pickle, and the memory of its tensors and arrays."""
    buffers: list[pickle.PickleBuffer] = []
    pickler = pickle.Pickler(file := io.BytesIO(), 5, buffer_callback=buffers.append)
    usual = copyreg.dispatch_table | vars(ForkingPickler)["_extra_reducers"]
    pickler.dispatch_table = usual | {Storage: _reduce_storage, Tensor: _reduce_tensor}
    pickler.dump(value)
    return [file.getbuffer(), *[buffer.raw() for buffer in buffers]]


def unpack(parts: list[Any]) -> Any:
    return pickle.loads(parts[0], buffers=parts[1:])


class Channel:
    """The sender may be at most `slots` objects ahead of the receiver."""

    def __init__(self, slots: int) -> None:
        descriptor = anonymous_file()
        try:
            os.ftruncate(descriptor, _PAGE)
            self.memory = Mapping(descriptor, _PAGE, True).storage()
        finally:
            os.close(descriptor)
        self.slots, self.turn = [(0, 0)] * slots, 0  # each one's offset and capacity

    @property
    def flag(self) -> int:
        """A number that the receiver sees at once, ahead of the objects that wait for it."""
        return struct.unpack_from("q", self.memory)[0]

    @flag.setter
    def flag(self, value: int) -> None:
        struct.pack_into("q", self.memory, 0, value)

    def _bytes(self, length: int, grow: bool = False) -> memoryview:
        if length > len(self.memory):
            mapping: Any = self.memory._mapping
            if grow:
                os.ftruncate(mapping.descriptor, length)
            self.memory = Mapping(mapping.descriptor, length, True).storage()
        return memoryview(self.memory)

    def send(self, socket: int, parts: list[Any]) -> None:
        sizes = struct.pack(f"{len(parts)}q", *map(len, parts))
        needed = len(sizes) + sum(map(len, parts))
        start, capacity = self.slots[self.turn]
        if needed > capacity:  # a new place at the end, with room for batches that vary
            start, capacity = self.slots[self.turn] = len(self.memory), max(2 * needed, _PAGE)
        memory, place = self._bytes(start + capacity, grow=True), start
        for part in (sizes, *parts):
            memory[place : place + len(part)] = part
            place += len(part)
        self.turn = (self.turn + 1) % len(self.slots)
        os.write(socket, _NOTICE.pack(start, len(parts), len(memory)))

    def receive(self, socket: int) -> list[Any]:
        """Wait for the next object, and return its parts. Raises EOFError if the sender is gone."""
        notice = os.read(socket, _NOTICE.size)
        if len(notice) < _NOTICE.size:
            raise EOFError
        start, count, length = _NOTICE.unpack(notice)
        memory, place, parts = self._bytes(length), start + 8 * count, []
        for size in struct.unpack_from(f"{count}q", memory, start):
            parts.append(part := blank(size))
            part._window()[:] = memory[place : place + size]
            place += size
        return parts
