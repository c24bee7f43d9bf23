"""The seam: every call that the plugin makes to CuPy, and nothing else.

The tests replace `import_cupy` with a host emulator that has the same functions, so this file runs
without a GPU too. A stream or an event is CuPy's own object.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import importlib
import itertools
import struct
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

_Method = TypeVar("_Method", bound=Callable[..., Any])
_INSTALL = 'run `pip install ".[cuda]"` in a clone of tinytensor, or ".[cuda12]" for CUDA 12'

# cudaDataType and cublasComputeType_t.
_BLAS_TYPES = {
    "float32": 0, "float64": 1, "float16": 2, "complex64": 4, "complex128": 5, "bfloat16": 14
}  # fmt: skip
_COMPUTE_32F, _COMPUTE_64F, _COMPUTE_TF32, _DEFAULT_ALGORITHM = 68, 70, 77, -1

# ncclDataType_t and ncclRedOp_t.
NCCL_TYPES = {
    "int8": 0, "uint8": 1, "int32": 2, "int64": 4, "float16": 6, "float32": 7, "float64": 8,
    "bfloat16": 9,
}  # fmt: skip
NCCL_OPERATORS = {"sum": 0, "product": 1, "max": 2, "min": 3}

# PyTorch's names for a device's properties, and CUDA's.
PROPERTIES = {
    "major": "major",
    "minor": "minor",
    "total_memory": "totalGlobalMem",
    "multi_processor_count": "multiProcessorCount",
    "max_threads_per_multi_processor": "maxThreadsPerMultiProcessor",
    "regs_per_multiprocessor": "regsPerMultiprocessor",
    "shared_memory_per_block": "sharedMemPerBlock",
    "warp_size": "warpSize",
    "L2_cache_size": "l2CacheSize",
    "is_integrated": "integrated",
    "is_multi_gpu_board": "isMultiGpuBoard",
}


class MissingExtraError(AssertionError, RuntimeError):
    """CuPy is not installed. Programs expect either type, as PyTorch's builds differ."""


def import_cupy(name: str = "cupy") -> Any:
    """A module of CuPy."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name != "cupy":
            raise
        raise MissingExtraError(f"cuda: CuPy is not installed; {_INSTALL}") from None


def device_count() -> int:
    """The number of GPUs, which is at least 1. Otherwise this says what is missing."""
    runtime = import_cupy().cuda.runtime
    try:
        return runtime.getDeviceCount()
    except runtime.CUDARuntimeError as error:
        missing = "no GPU is visible" if error.status == 100 else "found no usable NVIDIA driver"
        raise RuntimeError(f"cuda: {missing}; check what `nvidia-smi` says ({error})") from None


def compiler_version() -> tuple[int, ...]:
    return import_cupy().cuda.nvrtc.getVersion()


def compile_source(
    source: str, headers: dict[str, str], expressions: Sequence[str], options: Sequence[str]
) -> tuple[bytes, list[str]]:
    """The code of these kernels, and their linker names. PTX if the target is "compute_*"."""
    nvrtc = import_cupy().cuda.nvrtc
    texts, names = [text.encode() for text in headers.values()], [n.encode() for n in headers]
    program = nvrtc.createProgram(source, "kernel.cu", texts, names)
    try:
        for expression in expressions:
            nvrtc.addNameExpression(program, expression)
        nvrtc.compileProgram(program, options)
        as_text = any("=compute_" in option for option in options)
        code = nvrtc.getPTX(program) if as_text else nvrtc.getCUBIN(program)
        return code, [nvrtc.getLoweredName(program, expression) for expression in expressions]
    except nvrtc.NVRTCError as error:
        log = nvrtc.getProgramLog(program)
        raise RuntimeError(f"cuda: could not compile {expressions[0]}: {error}\n{log}") from None
    finally:
        nvrtc.destroyProgram(program)


def compiler_architectures() -> tuple[int, ...]:
    return import_cupy().cuda.nvrtc.getSupportedArchs()


def _on_device(method: _Method) -> _Method:
    """Run a method of `Gpu` with that GPU as the thread's current one."""

    @functools.wraps(method)
    def guarded(gpu: Gpu, *args: Any) -> Any:
        if gpu.is_alone or gpu.runtime.getDevice() == gpu.index:
            return method(gpu, *args)
        with gpu.selected():
            return method(gpu, *args)

    return guarded  # type: ignore[return-value]


class _Arguments(threading.local):
    """One thread's buffer for a kernel's arguments, and the table of where each one starts."""

    def __init__(self, gpu: Gpu, offsets: Sequence[int], size: int) -> None:
        gpu.runtime.setDevice(gpu.index)  # a new thread has no context, and a launch makes none
        buffer = ctypes.create_string_buffer(size)
        start = ctypes.addressof(buffer)
        self.table = (ctypes.c_void_p * len(offsets))(*(start + offset for offset in offsets))
        self.frame = buffer, ctypes.addressof(self.table)


class Gpu:
    """One device. Work goes to the calling thread's current stream on it, which CuPy shares."""

    def __init__(self, index: int) -> None:
        self.index, self.is_alone = index, device_count() == 1
        self.cupy = import_cupy()
        self.cuda, self.runtime = self.cupy.cuda, self.cupy.cuda.runtime
        found = self.runtime.getDeviceProperties(index)
        self.properties = {ours: found[theirs] for ours, theirs in PROPERTIES.items()}
        self.properties["name"] = found["name"].decode()
        self._pool = self.cuda.MemoryPool()  # our own, so that its statistics count only tensors

    @contextlib.contextmanager
    def selected(self) -> Iterator[None]:
        previous = self.runtime.getDevice()
        self.select()
        try:
            yield
        finally:
            self.runtime.setDevice(previous)

    def select(self) -> None:
        self.runtime.setDevice(self.index)

    def current_index(self) -> int:
        return 0 if self.is_alone else self.runtime.getDevice()

    def bus_id(self) -> str:
        """Tells the GPUs of one machine apart, whichever of them a process can see."""
        return self.runtime.deviceGetPCIBusId(self.index)

    def can_reach(self, other: int) -> bool:
        return bool(self.runtime.deviceCanAccessPeer(self.index, other))

    # Memory.

    @_on_device
    def allocate(self, nbytes: int) -> tuple[Any, int, int]:
        """What keeps the block, its address, and the bytes now in use. May raise MemoryError."""
        pointer = self._pool.malloc(nbytes)
        return pointer, pointer.ptr, self._pool.used_bytes()

    @_on_device
    def allocate_pinned(self, nbytes: int) -> tuple[Any, int]:
        """Host memory that every GPU reaches at the same address."""
        pointer = self.cuda.alloc_pinned_memory(nbytes)
        return pointer, pointer.ptr

    @_on_device
    def pool_bytes(self) -> tuple[int, int]:
        """In use, and reserved."""
        return self._pool.used_bytes(), self._pool.total_bytes()

    @_on_device
    def limit_pool(self, nbytes: int) -> None:
        self._pool.set_limit(nbytes)

    @_on_device
    def release_cache(self) -> None:
        """Also that of CuPy's arrays, which the optional routines leave behind."""
        self._pool.free_all_blocks()
        self.cupy.get_default_memory_pool().free_all_blocks()

    @_on_device
    def free_and_total_bytes(self) -> tuple[int, int]:
        return self.runtime.memGetInfo()

    def is_pinned(self, address: int) -> bool:
        return self.runtime.pointerGetAttributes(address).type == self.runtime.memoryTypeHost

    def device_of(self, address: int) -> int:
        return self.runtime.pointerGetAttributes(address).device

    @_on_device
    def copy(self, target: int, source: int, nbytes: int) -> None:
        """Between any two places. Pageable host memory is done with when this returns."""
        kind = self.runtime.memcpyDefault
        self.runtime.memcpyAsync(target, source, nbytes, kind, self.current_stream().ptr)

    # Kernels.

    @_on_device
    def load(self, code: bytes, name: str, formats: Sequence[str]) -> Callable[..., None]:
        """`launch(grid, block, shared, values)`, where `formats` packs each parameter."""
        module = self.cuda.Module()
        module.load(code)
        function = module.get_function(name)
        offsets = [0, *itertools.accumulate(struct.calcsize(f"={part}") for part in formats)]
        pack = struct.Struct("=" + "".join(formats)).pack_into
        arguments = _Arguments(self, offsets[:-1], offsets[-1])
        launch_kernel, stream = self.cuda.driver.launchKernel, self.cuda.get_current_stream

        def launch(gpu: Gpu, grid: Any, block: Any, shared: int, values: Sequence[Any]) -> None:
            buffer, table = arguments.frame
            pack(buffer, 0, *values)
            launch_kernel(function.ptr, *grid, *block, shared, stream(gpu.index).ptr, table, 0)

        return functools.partial(launch if self.is_alone else _on_device(launch), self)

    @_on_device
    def gemm(
        self,
        dtype: str,
        tf32: bool,
        sizes: tuple[int, int, int, int],
        scales: tuple[complex, complex],
        a: tuple[int, bool, int, int],
        b: tuple[int, bool, int, int],
        c: tuple[int, bool, int, int],
    ) -> None:
        """`c = alpha * a @ b + beta * c`, column-major. `sizes` is (m, n, k, batch).

        A matrix is (address, transposed, leading dimension, batch stride).
        """
        wide = dtype in ("float64", "complex128")
        alpha, beta = scales
        numbers = ((ctypes.c_double if wide else ctypes.c_float) * 4)(
            alpha.real, alpha.imag, beta.real, beta.imag
        )
        kind, (m, n, k, batch), start = _BLAS_TYPES[dtype], sizes, ctypes.addressof(numbers)
        compute = _COMPUTE_TF32 if tf32 and dtype in ("float32", "complex64") else _COMPUTE_32F
        self.cuda.cublas.gemmStridedBatchedEx(
            self.cuda.get_cublas_handle(), a[1], b[1], m, n, k,
            start, a[0], kind, a[2], a[3], b[0], kind, b[2], b[3],
            start + ctypes.sizeof(numbers) // 2, c[0], kind, c[2], c[3],
            batch, _COMPUTE_64F if wide else compute, _DEFAULT_ALGORITHM,
        )  # fmt: skip

    # Streams and events.

    @_on_device
    def synchronize(self) -> None:
        self.runtime.deviceSynchronize()

    def current_stream(self) -> Any:
        return self.cuda.get_current_stream(self.index)

    def default_stream(self) -> Any:
        return self.cuda.Stream.null

    @_on_device
    def new_stream(self, priority: int) -> Any:
        return self.cuda.Stream(non_blocking=True, priority=priority)

    @_on_device
    def use_stream(self, stream: Any) -> None:
        stream.use()

    @_on_device
    def is_capturing(self) -> bool:
        return self.runtime.streamIsCapturing(self.current_stream().ptr)

    @_on_device
    def new_event(self, timed: bool = False, blocking: bool = False) -> Any:
        return self.cuda.Event(block=blocking, disable_timing=not timed)

    # The rest take a stream by its handle, so that it may be another library's.

    @_on_device
    def record(self, event: Any, stream: int) -> None:
        self.runtime.eventRecord(event.ptr, stream)

    @_on_device
    def make_wait(self, stream: int, event: Any) -> None:
        self.runtime.streamWaitEvent(stream, event.ptr)

    @_on_device
    def finish_stream(self, stream: int) -> None:
        self.runtime.streamSynchronize(stream)

    @_on_device
    def is_stream_done(self, stream: int) -> bool:
        return self.runtime.streamQuery(stream) == 0

    @_on_device
    def priority_of(self, stream: int) -> int:
        return self.runtime.streamGetPriority(stream)

    def finish_event(self, event: Any) -> None:
        self.runtime.eventSynchronize(event.ptr)

    def is_event_done(self, event: Any) -> bool:
        return self.runtime.eventQuery(event.ptr) == 0

    def milliseconds(self, start: Any, end: Any) -> float:
        return self.runtime.eventElapsedTime(start.ptr, end.ptr)

    # CuPy's arrays, for the optional routines.

    def array(
        self, address: int, nbytes: int, owner: Any, shape: Any, dtype: str, strides: Any
    ) -> Any:
        memory = self.cuda.UnownedMemory(address, nbytes, owner, self.index)
        return self.cupy.ndarray(shape, dtype, self.cuda.MemoryPointer(memory, 0), strides)

    @contextlib.contextmanager
    def array_work(self) -> Iterator[None]:
        """As NumPy does, a failed decomposition then raises."""
        with self.selected(), import_cupy("cupyx").errstate(linalg="raise"):
            yield


def nccl_token(is_needed: bool) -> bytes | None:
    """What a group's first rank gives the others to find it by. None if NCCL is not installed."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the caller says what is missing
        nccl = import_cupy("cupy.cuda.nccl")
    if not nccl.available:
        return None
    return nccl.get_unique_id() if is_needed else b""


class Nccl:
    """One rank's end of an NCCL communicator."""

    def __init__(self, gpu: Gpu, size: int, token: bytes, rank: int) -> None:
        self._gpu, self._library = gpu, import_cupy("cupy.cuda.nccl")
        with gpu.selected():
            self._communicator = self._library.NcclCommunicator(size, token, rank)

    def enqueue(self, calls: Sequence[tuple[Any, ...]], stream: int) -> None:
        """Start calls as one group. Each is a method's name, and its arguments but the stream."""
        with self._gpu.selected():
            self._library.groupStart()
            try:
                for name, *arguments in calls:
                    getattr(self._communicator, name)(*arguments, stream)
            finally:
                self._library.groupEnd()

    def check(self) -> None:
        """Raise RuntimeError if a transfer has failed."""
        self._communicator.check_async_error()

    def close(self, is_idle: bool) -> None:
        """Destroying a busy one would wait for ranks that may never come."""
        if is_idle:
            self._communicator.destroy()
        else:
            self._communicator.abort()
