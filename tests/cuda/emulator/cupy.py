"""The part of CuPy that `tinytensor_cuda/runtime.py` calls, on the emulated hardware.

test_runtime.py checks every name and parameter here against the real CuPy. All work is done at
once, so streams and events only keep their books.
"""

import contextlib
import ctypes
import itertools
import threading
import time
import types
import weakref

import numpy as np

from tests.cuda.emulator import hardware, toolchain
from tests.cuda.emulator.hardware import KernelError, calls, thread

_handles = itertools.count(16)
_programs, _recorded_at, _priorities, _pools = {}, {}, {}, weakref.WeakSet()


class _Streams(threading.local):
    def __init__(self):
        self.current = [cuda.Stream.null] * hardware.DEVICES


def _matrices(address, code, transposed, rows, columns, leading, stride, count):
    """A batch of column-major matrices, under cuBLAS's rules."""
    dtype = np.dtype({0: "f4", 1: "f8", 2: "f2", 4: "c8", 5: "c16", 14: "u2"}[code])
    if not max(columns if transposed else rows, 1) <= leading < 2**31:
        raise KernelError(f"cuBLAS refuses the leading dimension {leading}")
    steps = (stride, leading, 1) if transposed else (stride, 1, leading)
    return hardware.view(
        address, (count, rows, columns), [dtype.itemsize * n for n in steps], dtype
    )


def _values(array):
    if array.dtype == np.uint16:
        return (array.astype(np.uint32) << np.uint32(16)).view(np.float32)
    return array.astype(np.result_type(array.dtype, np.float32))


def _round_bits(values, dropped):
    bits = np.ascontiguousarray(values).view(np.uint32).astype(np.int64)
    nearest_even = (bits + (1 << dropped - 1) - 1 + (bits >> dropped & 1)) >> dropped
    return np.where(bits & 0x7FFFFFFF > 0x7F800000, bits >> dropped | 1, nearest_even)


class cuda:
    nvrtc = toolchain.nvrtc

    class runtime:
        memcpyDefault, memoryTypeHost = 4, 1

        class CUDARuntimeError(RuntimeError):
            pass

        def getDeviceCount():
            return hardware.DEVICES

        def getDevice():
            return thread.device

        def setDevice(device):
            assert 0 <= device < hardware.DEVICES
            thread.device, thread.has_context = device, True

        def getDeviceProperties(device):
            return {
                "name": b"Emulated GPU",
                "major": 9,
                "minor": 0,
                "multiProcessorCount": 2,
                "totalGlobalMem": hardware.CAPACITY,
                "maxThreadsPerMultiProcessor": 2048,
                "warpSize": 32,
                "l2CacheSize": 2**20,
                "regsPerMultiprocessor": 65536,
                "sharedMemPerBlock": 48 * 1024,
                "integrated": 0,
                "isMultiGpuBoard": 0,
            }

        def deviceCanAccessPeer(device, peerDevice):
            return int(device != peerDevice)

        def deviceGetPCIBusId(device):
            return f"0000:{device:02x}:00.0"

        def memGetInfo():
            taken = sum(pool.total_bytes() for pool in _pools)
            return hardware.CAPACITY - taken, hardware.CAPACITY

        def pointerGetAttributes(ptr):
            if hardware.is_on_device(ptr):
                return types.SimpleNamespace(type=2, device=hardware.device_of(ptr))
            return types.SimpleNamespace(type=int(hardware.is_pinned(ptr)), device=-2)

        def memcpyAsync(dst, src, size, kind, stream):
            if hardware.is_on_device(dst) != hardware.is_on_device(src):
                calls["upload" if hardware.is_on_device(dst) else "download"] += 1
            ctypes.memmove(hardware.reach(dst, size), hardware.reach(src, size), size)

        def deviceSynchronize():
            calls["wait"] += 1

        def streamSynchronize(stream):
            calls["wait"] += 1

        def eventSynchronize(event):
            calls["wait"] += 1

        def streamQuery(stream):
            return 0

        def streamGetPriority(stream):
            return _priorities.get(stream, 0)

        def streamIsCapturing(stream):
            return False

        def streamWaitEvent(stream, event, flags=0):
            calls["stream waits"] += 1

        def eventRecord(event, stream):
            _recorded_at[event] = time.perf_counter()

        def eventQuery(event):
            return 0

        def eventElapsedTime(start, end):
            return 1000 * (_recorded_at[end] - _recorded_at[start])

    class driver:
        def launchKernel(
            f, grid_dim_x, grid_dim_y, grid_dim_z, block_dim_x, block_dim_y, block_dim_z,
            shared_mem_bytes, stream, kernel_params, extra,
        ):  # fmt: skip
            grid, block = (
                (grid_dim_x, grid_dim_y, grid_dim_z),
                (block_dim_x, block_dim_y, block_dim_z),
            )
            _programs[f].launch(grid, block, shared_mem_bytes, kernel_params)

    class cublas:
        def gemmStridedBatchedEx(
            handle, transa, transb, m, n, k, alpha, A, Atype, lda, strideA, B, Btype, ldb, strideB,
            beta, C, Ctype, ldc, strideC, batchCount, computeType, algo,
        ):  # fmt: skip
            calls["gemm"] += 1
            allowed = {0: (68, 77), 4: (68, 77), 2: (68,), 14: (68,), 1: (70,), 5: (70,)}[Ctype]
            if not (Atype == Btype == Ctype and computeType in allowed and handle == thread.device):
                raise KernelError("cuBLAS refuses these types, or this handle")
            a = _values(_matrices(A, Atype, transa, m, k, lda, strideA, batchCount))
            b = _values(_matrices(B, Btype, transb, k, n, ldb, strideB, batchCount))
            c = _matrices(C, Ctype, False, m, n, ldc, strideC, batchCount)
            if computeType == 77:
                a, b = ((_round_bits(x, 13) << 13).astype(np.uint32).view(x.dtype) for x in (a, b))
            alpha, beta = (
                np.frombuffer(ctypes.string_at(at, a.itemsize), a.dtype)[0] for at in (alpha, beta)
            )
            with np.errstate(all="ignore"):
                total = a @ b if alpha == 1 else alpha * (a @ b)
                total = total + beta * _values(c) if beta else total
                c[...] = _round_bits(total, 16) if Ctype == 14 else total

    def get_cublas_handle():
        return thread.device

    class Module:
        def load(self, cubin):
            self._program = hardware.Program(cubin)

        def get_function(self, name):
            _programs[id(self._program)] = self._program
            return types.SimpleNamespace(ptr=id(self._program))

    class MemoryPool:
        """Only its books keep freed blocks, so that a use after a free shows."""

        def __init__(self):
            self._used, self._total, self._limit = ([0] * hardware.DEVICES for _ in range(3))
            _pools.add(self)

        def malloc(self, size):
            device, rounded = thread.device, -(-size // 512) * 512
            if self._used[device] + rounded > (self._limit[device] or hardware.CAPACITY):
                raise MemoryError(size)
            allocation = hardware.Allocation(size, device)
            self._count(device, rounded)
            weakref.finalize(allocation, self._count, device, -rounded)
            return allocation

        def _count(self, device, change):
            self._used[device] += change
            self._total[device] = max(self._total[device], self._used[device])

        def used_bytes(self):
            return self._used[thread.device]

        def total_bytes(self):
            return self._total[thread.device]

        def free_all_blocks(self):
            self._total[thread.device] = self._used[thread.device]

        def set_limit(self, size):
            self._limit[thread.device] = size

    def alloc_pinned_memory(size):
        return hardware.Allocation(size)

    class Stream:
        def __init__(self, null=False, non_blocking=False, ptds=False, priority=None):
            self.ptr, self._device = (0, None) if null else (next(_handles), thread.device)
            _priorities[self.ptr] = priority or 0

        def use(self):
            assert self._device in (None, thread.device)
            _streams.current[thread.device] = self

    def get_current_stream(device_id):
        return _streams.current[device_id]

    class Event:
        def __init__(self, block=False, disable_timing=False):
            self.ptr = next(_handles)

    class UnownedMemory:
        def __init__(self, ptr, size, owner, device_id):
            self.ptr = ptr

    class MemoryPointer:
        def __init__(self, mem, offset):
            self.ptr = mem.ptr + offset


cuda.Stream.null = cuda.Stream(null=True)
_streams, _default_pool = _Streams(), cuda.MemoryPool()


def get_default_memory_pool():
    return _default_pool


def ndarray(shape, dtype, memptr, strides):
    return hardware.view(memptr.ptr, shape, strides, dtype)


def errstate(*, linalg):
    """From `cupyx`."""
    return contextlib.nullcontext()
