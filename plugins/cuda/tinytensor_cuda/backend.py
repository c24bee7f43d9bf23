"""One GPU as a back end. Memory and transfers are here, and each family has a file beside this."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tinytensor import _types
from tinytensor._cext.storage import Storage, wrap_memory
from tinytensor._tensor import Tensor
from tinytensor.devices import INTERFACE_VERSION, Backend, get_backend
from tinytensor.devices.generator import device_generator
from tinytensor_cuda import (
    collectives,
    exchange,
    fused,
    indexing,
    maps,
    products,
    reductions,
    runtime,
    sampling,
    sorting,
)
from tinytensor_cuda.faults import Faults
from tinytensor_cuda.launch import Kernel
from tinytensor_cuda.memory import Memory, PinnedBlock

_WAITED = "cuda: the host waited for the GPU, which set_sync_debug_mode asked to hear of"
_DLPACK_CUDA = 2
_LEGACY_STREAM = 1  # what the exchange protocols call the stream whose handle is 0


class CudaBackend(Backend):
    interface_version = INTERFACE_VERSION
    counter_based = True
    sync_debug_mode = 0  # 1 warns of each copy that waits, and 2 raises

    def __init__(self, device: _types.device) -> None:
        count, index = runtime.device_count(), device.index or 0
        if index >= count:
            raise RuntimeError(f"device: there is no cuda:{index}, as {count} GPUs are visible")
        super().__init__(_types.device("cuda", index))
        self.gpu = runtime.Gpu(index)
        self.capability = 10 * self.gpu.properties["major"] + self.gpu.properties["minor"]
        self.processors = self.gpu.properties["multi_processor_count"]
        self.memory = Memory(self.gpu)
        self.generator = device_generator(self.device)
        self.launchers: dict[Kernel, Callable[..., None]] = {}

    device_count = staticmethod(runtime.device_count)
    architectures = staticmethod(runtime.compiler_architectures)

    def current_index(self) -> int:
        return self.gpu.current_index()

    @functools.cached_property
    def kernels(self) -> Mapping[str, Callable[..., Any]]:  # type: ignore[override]
        return fused.load_kernels()

    @functools.cached_property
    def faults(self) -> Faults:
        """Made late, since it starts a context, which takes memory on a GPU that may go unused."""
        return Faults(self.gpu)

    # Memory.

    def allocate(self, nbytes: int) -> Storage:
        block, address = self.memory.allocate(nbytes)
        return wrap_memory(self, address, nbytes, block)

    def allocate_pinned(self, nbytes: int) -> Storage:
        block, address = self.memory.allocate_pinned(nbytes)
        return wrap_memory(get_backend("cpu"), address, nbytes, block)

    def upload(self, out: Tensor, source: Tensor) -> None:
        self.transfer(out, source, False)

    download = upload

    def transfer(self, out: Tensor, source: Tensor, non_blocking: bool) -> bool:
        other = source if out._backend is self else out
        peer = other._backend
        if not (peer.host_memory or isinstance(peer, CudaBackend)):
            return False
        if not out.numel():
            return True
        stream = self.gpu.current_stream().ptr
        if isinstance(peer, CudaBackend):  # each stream's later work follows the other's earlier
            its_stream = peer.gpu.current_stream().ptr
            self.follow(stream, peer, its_stream)
            self.gpu.copy(out.data_ptr(), source.data_ptr(), out.nbytes)
            peer.follow(its_stream, self, stream)
            return True
        self.gpu.copy(out.data_ptr(), source.data_ptr(), out.nbytes)
        owner = other.untyped_storage()._owner
        if non_blocking and isinstance(owner, PinnedBlock):
            self.memory.keep_until_done(owner, self.gpu, stream)
        elif other is out or (owner is not None and self.gpu.is_pinned(other.data_ptr())):
            self.finish(stream)  # another library's memory may be pinned too
        return True

    # Streams.

    def synchronize(self) -> None:
        self.gpu.synchronize()
        self.faults.check()

    def finish(self, stream: int) -> None:
        """Wait for one stream."""
        self.gpu.finish_stream(stream)
        if self.sync_debug_mode == 2:
            raise RuntimeError(_WAITED)
        if self.sync_debug_mode == 1:
            warnings.warn(_WAITED, stacklevel=2)
        self.faults.check()

    def follow(self, stream: int, leader: CudaBackend, its_stream: int) -> None:
        """Have `stream` wait for the work that a stream of `leader` has now."""
        event = leader.gpu.new_event()
        leader.gpu.record(event, its_stream)
        self.gpu.make_wait(stream, event)

    def record_stream(self, storage: Storage, stream: Any) -> None:
        if getattr(stream, "device", None) is None:
            raise TypeError(f"record_stream: expected a Stream, got {type(stream).__name__}")
        self.memory.share_with(storage._owner, stream._backend.gpu, stream._native)

    # Other libraries.

    def dlpack_device(self) -> tuple[int, int]:
        return _DLPACK_CUDA, self.gpu.index

    def exchange_stream(self) -> int:
        return self.gpu.current_stream().ptr or _LEGACY_STREAM

    def order_streams(self, first: int | None, then: int | None) -> None:
        first, then = first or _LEGACY_STREAM, then or _LEGACY_STREAM
        if first != then:
            self.follow(then, self, first)

    share_array = exchange.share_array
    connect = collectives.connect

    def routine(self, name: str, outs: Sequence[Tensor], *arguments: Any) -> None:
        with self.gpu.array_work():
            super().routine(name, outs, *arguments)

    def array_module(self, name: str, routine: str) -> Any:
        twin = name.replace("numpy", "cupy") if name.startswith("numpy") else f"cupyx.{name}"
        try:
            return _ArrayModule(runtime.import_cupy(twin), routine)
        except ModuleNotFoundError as error:
            if not f"{twin}.".startswith(f"{error.name}."):
                raise
            raise _lacking(routine, twin) from None

    def as_array(self, tensor: Tensor) -> Any:
        storage, itemsize = tensor.untyped_storage(), tensor.dtype.itemsize
        nbytes = max(storage.nbytes() - tensor.storage_offset() * itemsize, 0)
        strides = tuple(stride * itemsize for stride in tensor.stride())
        form = tuple(tensor.shape), tensor.dtype._name, strides
        return self.gpu.array(tensor.data_ptr(), nbytes, storage, *form)

    # The families.

    def require(self, condition: Tensor, message: str) -> None:
        indexing.check_range(condition, 1, 2, self.faults.code_for(message))

    copy = staticmethod(maps.copy)
    map = staticmethod(maps.map)
    reduce = staticmethod(reductions.reduce)
    arg_reduce = staticmethod(reductions.arg_reduce)
    scan = staticmethod(reductions.scan)
    sort = staticmethod(sorting.sort)
    check_indices = staticmethod(indexing.check_range)
    gather = staticmethod(indexing.gather)
    scatter = staticmethod(indexing.scatter)
    nonzero = staticmethod(indexing.nonzero)
    arange = staticmethod(sampling.arange)
    random = staticmethod(sampling.random)
    matmul = staticmethod(products.matmul)


def _lacking(routine: str, name: str) -> NotImplementedError:
    return NotImplementedError(
        f"{routine}: is not available on cuda, as there is no {name}; move the tensors to the cpu"
    )


class _ArrayModule:
    """A module of CuPy, which says so when it lacks one of NumPy's or SciPy's functions."""

    def __init__(self, module: Any, routine: str) -> None:
        self._module, self._routine = module, routine

    def __getattr__(self, name: str) -> Any:
        try:
            return getattr(self._module, name)
        except AttributeError:
            raise _lacking(self._routine, f"{self._module.__name__}.{name}") from None
