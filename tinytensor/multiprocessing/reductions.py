"""Memory that processes share, and the pickling that lets a shared storage cross between them."""

from __future__ import annotations

import os
import tempfile
import weakref
from multiprocessing import reduction
from multiprocessing.reduction import ForkingPickler
from typing import Any

from tinytensor._cext.storage import Mapping, Storage
from tinytensor._pickling import reduce_storage
from tinytensor._storage import part

# Each file is mapped once in a process, so that kernels can tell from addresses what overlaps.
_mappings: weakref.WeakValueDictionary[tuple[int, ...], Mapping] = weakref.WeakValueDictionary()


def anonymous_file() -> int:
    """A file with no name, which goes when the last process lets go of it, however that ends.

    On Linux it takes no room in /dev/shm, which containers keep small.
    """
    if hasattr(os, "memfd_create"):
        return os.memfd_create("tinytensor")
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


def _identity(descriptor: int, nbytes: int) -> tuple[int, ...]:
    status = os.fstat(descriptor)
    return status.st_dev, status.st_ino, nbytes


def _map(descriptor: int, nbytes: int) -> Storage:
    """Map a file and close the descriptor."""
    try:
        key = _identity(descriptor, nbytes)
        mapping = _mappings[key] = _mappings.get(key) or Mapping(descriptor, nbytes, True)
        return mapping.storage()
    finally:
        os.close(descriptor)


def share(storage: Storage) -> None:
    """Move a cpu storage into shared memory."""
    descriptor = anonymous_file()
    os.ftruncate(descriptor, len(storage))
    storage._move_to(_map(descriptor, len(storage)).copy_(storage))


def _open_shared(handle: Any, nbytes: int, start: int, length: int) -> Storage:
    return part(_map(handle.detach(), nbytes), slice(start, start + length))


def reduce_for_process(storage: Storage) -> tuple[Any, ...]:
    """A shared storage travels as its file, and any other as a copy."""
    mapping = storage._mapping
    if mapping is None or not mapping.shared:
        return reduce_storage(storage)
    _mappings.setdefault(_identity(mapping.descriptor, mapping.nbytes), mapping)
    place = mapping.nbytes, storage.data_ptr() - mapping.address, len(storage)
    return _open_shared, (reduction.DupFd(mapping.descriptor), *place)


ForkingPickler.register(Storage, reduce_for_process)
