"""A device's memory: statistics, the error when it is full, and blocks that a stream still uses."""

from __future__ import annotations

import collections
import sys
from collections.abc import Callable
from typing import Any

from tinytensor.devices.interface import OutOfMemoryError
from tinytensor_cuda.runtime import Gpu


class Block:
    """What owns a storage's memory. The pool takes the memory back when `pointer` is dropped."""

    __slots__ = ("pointer",)
    pointer: Any


class PinnedBlock(Block):
    __slots__ = ()
    is_pinned = True


class _Shared:
    """Stands in for the pointer of a block that other streams use, and outwaits them."""

    def __init__(self, memory: Memory, pointer: Any) -> None:
        self.memory, self.pointer, self.streams = memory, pointer, set[Any]()

    def __del__(self, exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        for gpu, stream in () if exiting() else self.streams:
            self.memory.keep_until_done(self.pointer, gpu, stream.ptr)


def _amount(nbytes: int) -> str:
    return f"{nbytes / 2**30:.2f} GiB" if nbytes >= 2**30 else f"{nbytes / 2**20:.2f} MiB"


class Memory:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._waiting: collections.deque[tuple[Any, Any]] = collections.deque()
        self.peak_allocated = self._peak_reserved = 0
        self.fraction = 1.0

    def allocate(self, nbytes: int) -> tuple[Block, int]:
        """A block and its address."""
        if self._waiting:
            self._drop_finished()
        block = Block()
        try:
            block.pointer, address, used = self._gpu.allocate(nbytes)
        except MemoryError:
            block.pointer, address, used = self._allocate_after_cleaning(nbytes)
        if used > self.peak_allocated:
            self.peak_allocated = used
        return block, address

    def _allocate_after_cleaning(self, nbytes: int) -> tuple[Any, int, int]:
        self._gpu.synchronize()
        self.empty_cache()
        try:
            return self._gpu.allocate(nbytes)
        except MemoryError:
            free, total = self._gpu.free_and_total_bytes()
            raise OutOfMemoryError(
                f"CUDA out of memory. Tried to allocate {_amount(nbytes)} on "
                f"cuda:{self._gpu.index}, which has {_amount(free)} free of {_amount(total)}; "
                f"tensors hold {_amount(self.allocated())}. Use a smaller batch, or drop tensors"
            ) from None

    def allocate_pinned(self, nbytes: int) -> tuple[Block, int]:
        self._drop_finished()
        block = PinnedBlock()
        block.pointer, address = self._gpu.allocate_pinned(max(nbytes, 1))
        return block, address

    def keep_until_done(self, owner: Any, gpu: Gpu, stream: int) -> None:
        """Hold `owner` until the work that `stream` has now is finished."""
        event = gpu.new_event()
        gpu.record(event, stream)
        self._waiting.append((event, owner))

    def share_with(self, block: Any, gpu: Gpu, stream: Any) -> None:
        """Do not reuse this block before `stream` has done what it had when the block was freed."""
        if isinstance(block, Block):  # another library looks after its own
            if not isinstance(block.pointer, _Shared):
                block.pointer = _Shared(self, block.pointer)
            block.pointer.streams.add((gpu, stream))

    def _drop_finished(self) -> None:
        while True:
            try:
                entry = self._waiting.popleft()  # in one step, as other threads do the same
            except IndexError:
                return
            if not self._gpu.is_event_done(entry[0]):
                return self._waiting.appendleft(entry)

    def limit(self, fraction: float) -> None:
        self.fraction = fraction
        self._gpu.limit_pool(max(int(fraction * self._gpu.properties["total_memory"]), 1))

    def empty_cache(self) -> None:
        self._drop_finished()
        self._peak_reserved = self.peak_reserved()
        self._gpu.release_cache()

    def allocated(self) -> int:
        self._drop_finished()
        return self._gpu.pool_bytes()[0]

    def reserved(self) -> int:
        return self._gpu.pool_bytes()[1]

    def peak_reserved(self) -> int:
        """The pool only grows until it is emptied."""
        return max(self._peak_reserved, self.reserved())

    def reset_peaks(self) -> None:
        self.peak_allocated, self._peak_reserved = self.allocated(), 0
