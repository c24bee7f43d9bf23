"""Two emulated GPUs: their memory, and launches on them.

The host is given addresses in a range that it cannot read. A launch or a copy turns them into the
real ones. Pinned memory has its real address.
"""

import collections
import ctypes
import mmap
import os
import tempfile
import threading

import numpy as np

from tests.cuda.emulator import toolchain

DEVICES = 2
CAPACITY = 2**29  # bytes in one device

_ARENA = 2**32
_GAP = 256  # after each block, and also their alignment
_PINNED = 255

lock = threading.RLock()
calls = collections.Counter()  # "launch", "gemm", "upload", "download" and "wait"


def _reserve(protection):
    call = ctypes.CDLL(None).mmap
    call.restype = ctypes.c_void_p
    call.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
    no_reserve = 0x4000
    return call(None, _ARENA, protection, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | no_reserve, -1, 0)


_shown = _reserve(0)
_real, _owners = (_reserve(mmap.PROT_READ | mmap.PROT_WRITE) for _ in range(2))
_free = collections.defaultdict(list)
_used = _GAP


class KernelError(AssertionError):
    """What would be undefined behaviour on a GPU."""


class Thread(threading.local):
    device = 0
    has_context = False


thread = Thread()


class Allocation:
    """Fresh memory reads as NaN, or -1. Only the bytes asked for may be touched."""

    def __init__(self, size, device=None):
        global _used
        self.size, self.room = (
            size,
            (1 << (size - 1).bit_length()) + _GAP if size > _GAP else 2 * _GAP,
        )
        with lock:
            if _free[self.room]:
                self.offset = _free[self.room].pop(0)
            else:
                self.offset, _used = _used, _used + self.room
        assert _used <= _ARENA
        ctypes.memset(_real + self.offset, 0xFF, size)
        ctypes.memset(_owners + self.offset, _PINNED if device is None else device + 1, size)
        self.ptr = (_real if device is None else _shown) + self.offset if size else 0

    def __del__(self, memset=ctypes.memset, owners=_owners, free=_free):
        memset(owners + self.offset, 0, self.size)
        free[self.room].append(self.offset)


def is_on_device(address):
    return 0 <= address - _shown < _ARENA


def is_pinned(address):
    return 0 <= address - _real < _ARENA


def device_of(address):
    return ctypes.c_uint8.from_address(_owners + address - _shown).value - 1


def reach(address, size, device=None):
    """The real address of these bytes, after checking that one device holds them all."""
    if not is_on_device(address):
        if device is not None:
            raise KernelError("a host address where the device's memory is needed")
        return address
    owners = ctypes.string_at(_owners + address - _shown, size)
    owner = device_of(address) if device is None else device
    if size and (owner < 0 or owners.count(owner + 1) != size):
        raise KernelError("an access out of range")
    return address - _shown + _real


def view(address, shape, strides, dtype):
    """Memory of the current device as an array. `strides` counts bytes."""
    if 0 in shape:
        return np.empty(shape, dtype)
    span = np.dtype(dtype).itemsize + sum((n - 1) * s for n, s in zip(shape, strides, strict=True))
    memory = (ctypes.c_char * span).from_address(reach(address, span, thread.device))
    return np.ndarray(shape, dtype, memory, 0, strides)


class Program:
    """One compiled kernel, loaded on the current device."""

    def __init__(self, code):
        toolchain.machine().set_memory(_real, _owners, _ARENA)
        # The name must be new each time, or the loader would hand back an earlier library.
        with tempfile.NamedTemporaryFile(suffix=".so") as file:
            file.write(code)
            file.flush()
            library = ctypes.CDLL(file.name, os.RTLD_NOW)
        self.device, self.run = thread.device, ctypes.cast(library.run, ctypes.c_void_p)
        self.bounds, words = (ctypes.c_size_t * 3)(), (ctypes.c_int * 256)()
        library.describe(self.bounds, words)
        pairs = zip(words[::2], words[1::2], strict=True)
        self.parameters = [(chr(kind), size) for kind, size in pairs if kind]

        # The launch's own copy of the arguments, each at a multiple of 16 bytes.
        starts = np.cumsum([0, *(-(-size // 16) * 16 for _, size in self.parameters)]).tolist()
        self.words = np.zeros(starts[-1] // 8, np.uint64)
        self.places = [self.words.ctypes.data + start for start in starts[:-1]]
        self.table = (ctypes.c_size_t * len(self.places))(*self.places)
        if sum(size for _, size in self.parameters) > 4096:
            raise KernelError("the parameters take more than 4096 bytes")

    def launch(self, grid, block, shared, table):
        threads, statics = block[0] * block[1] * block[2], self.bounds[2] - self.bounds[1]
        if not (min(grid) > 0 and grid[0] < 2**31 and max(grid[1:]) < 2**16):
            raise KernelError(f"a GPU refuses the grid {grid}")
        if not (0 < threads <= 1024 and block[2] <= 64 and shared + statics <= 48 * 1024 + 64):
            raise KernelError(
                f"a GPU refuses blocks of {block} with {shared + statics} shared bytes"
            )
        if thread.device != self.device or not thread.has_context:
            raise KernelError("the kernel's device is not the thread's current one")
        sources = (ctypes.c_size_t * len(self.places)).from_address(table)
        sizes = (ctypes.c_uint * 6)(*grid, *block)
        with lock:
            calls["launch"] += 1
            for place, source, (_, size) in zip(self.places, sources, self.parameters, strict=True):
                ctypes.memmove(place, source, size)
            self.words[self.words - np.uint64(_shown) < _ARENA] += np.uint64(
                (_real - _shown) % 2**64
            )
            run = toolchain.machine().launch
            failure = run(self.run, self.table, self.bounds, sizes, shared, self.device)
        if failure:
            raise KernelError(failure.decode())
