"""The device interface: what a back end must do for every operator to work on it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tinytensor._cext.dtypes import DType
from tinytensor._cext.storage import Storage
from tinytensor._tensor import Tensor
from tinytensor._types import device
from tinytensor.devices import routines
from tinytensor.devices.host import host_array

if TYPE_CHECKING:
    from tinytensor.devices.communicator import Communicator

INTERFACE_VERSION = 1

Number = bool | int | float | complex
Operand = Tensor | Number


class OutOfMemoryError(RuntimeError):
    """A device has no room for a tensor."""

    __module__ = "tinytensor"


class Backend(ABC):
    """One device. Views are metadata, so they never get here.

    The caller has checked shapes and dtypes, and has allocated `out`. Any tensor may have any
    strides, 0 included, and may be empty or 0-d. `out` overlaps no input, except that `map` may be
    given the very same elements to read and write. Nothing here is recorded on the tape.
    The dtypes that only store, such as float8, are moved and converted but never computed in.
    """

    interface_version: int  # the INTERFACE_VERSION that the back end was written for
    host_memory = False  # whether this process can read a storage's address directly
    counter_based = False  # whether `random` takes a `CounterGenerator`, and not the cpu's kind

    # Kernels for fused operators, by name. One takes the operator's arguments by position and
    # returns its results, or NotImplemented to have the composite run.
    kernels: Mapping[str, Callable[..., Any]] = {}

    # The maps that it has beyond the required ones. Without one, an operator takes several passes.
    extra_maps: frozenset[str] = frozenset()

    def __init__(self, device: device) -> None:
        self.device = device

    # Memory.

    @abstractmethod
    def allocate(self, nbytes: int) -> Storage:
        """Uninitialised memory, made with `wrap_memory`. If there is none, OutOfMemoryError."""

    @abstractmethod
    def upload(self, out: Tensor, source: Tensor) -> None:
        """Copy a contiguous cpu tensor to a contiguous `out` of the same shape and dtype."""

    @abstractmethod
    def download(self, out: Tensor, source: Tensor) -> None:
        """The reverse of `upload`: `out` is on the cpu."""

    @abstractmethod
    def copy(self, out: Tensor, source: Operand) -> None:
        """Broadcast `source` to `out`, converting it to the dtype of `out`."""

    # Pointwise.

    @abstractmethod
    def map(self, name: str, out: Tensor, operands: tuple[Operand, ...], dtype: DType) -> None:
        """Broadcast the operands, convert them to `dtype` and apply the function `name`.

        `reference/maps.py` defines the names. float16 and bfloat16 compute in float32.
        """

    # Reductions, scans and sorting.

    @abstractmethod
    def reduce(self, name: str, out: Tensor, input: Tensor) -> None:
        """The "sum", "prod", "max" or "min" along each dimension where `out` has size 1.

        `out` has the rank of `input`, whose items are converted to its dtype first. NaN spreads.
        """

    @abstractmethod
    def arg_reduce(self, name: str, out: Tensor, input: Tensor, dim: int) -> None:
        """The int64 index of the first NaN, or else "max" or "min". `out` has size 1 at `dim`."""

    @abstractmethod
    def scan(self, name: str, out: Tensor, input: Tensor, dim: int) -> None:
        """The running "sum" or "prod" along `dim`. Both tensors have one dtype."""

    @abstractmethod
    def sort(
        self, values: Tensor, indices: Tensor, input: Tensor, dim: int, descending: bool
    ) -> None:
        """A stable sort along `dim`, in which NaN is the largest value."""

    # Indexing. An index tensor is int64.

    @abstractmethod
    def check_indices(self, index: Tensor, low: int, high: int) -> None:
        """Raise IndexError unless every item is in range(low, high).

        A device that runs ahead of the host may put off the error until `synchronize`.
        """

    @abstractmethod
    def gather(
        self, out: Tensor, source: Tensor, dim: int, index: Tensor, wraps: bool = False
    ) -> None:
        """`out[i, j] = source[index[i, j], j]` for dim 0, and so on.

        `index` has the shape of `out`, and so has `source` apart from `dim`. `index` is often
        expanded. It is checked as by `check_indices(index, 0, source.size(dim))`. With `wraps`
        it may go down to `-source.size(dim)`, and then counts from the end.
        """

    @abstractmethod
    def scatter(
        self,
        out: Tensor,
        dim: int,
        index: Tensor,
        source: Tensor,
        combine: str,
        wraps: bool = False,
    ) -> None:
        """The reverse of `gather`: "assign" to `out`, or combine as "sum", "prod", "max", "min".

        Of several items assigned to one place, the last along `dim` stays. Only the elements that
        `index` names may be written: the rest of `out` can overlap them. A bad index must leave
        `out` as it was.
        """

    @abstractmethod
    def nonzero(self, input: Tensor) -> Tensor:
        """A new int64 tensor with one row of indices for each nonzero item, in row-major order."""

    # Sequences and random numbers.

    @abstractmethod
    def arange(self, out: Tensor, start: int | float, step: int | float) -> None:
        """`out[i] = start + i * step`, in int64 if both are ints and otherwise in float64."""

    @abstractmethod
    def random(self, name: str, out: Tensor, generator: Any, *parameters: Operand) -> None:
        """Fill `out` from a distribution; `reference/random.py` defines the names.

        A `generator` of None means the device's own.
        """

    # Matrix products.

    @abstractmethod
    def matmul(self, out: Tensor, first: Tensor, second: Tensor) -> None:
        """(..., m, k) times (..., k, n). All three have the same leading sizes and one dtype."""

    # The rest is optional.

    def synchronize(self) -> None:  # noqa: B027
        """Wait until all work sent to the device is done."""

    def require(self, condition: Tensor, message: str) -> None:
        """Raise RuntimeError unless every bool is true. It may be put off, as an IndexError may."""
        try:
            self.check_indices(condition.long(), 1, 2)
        except IndexError:
            raise RuntimeError(message) from None

    def current_index(self) -> int | None:
        """Which of this type's devices the calling thread means when it gives no index."""
        return self.device.index

    def transfer(self, out: Tensor, source: Tensor, non_blocking: bool) -> bool:
        """Copy straight from or to any other device, or return False to go by way of the cpu.

        Both are contiguous, with one shape and dtype. `non_blocking` lets it return early.
        """
        return False

    def allocate_pinned(self, nbytes: int) -> Storage:
        """Cpu memory that this device can copy without waiting. Its owner has `is_pinned` set."""
        raise NotImplementedError(f"pin_memory: the {self.device.type} back end pins no memory")

    def record_stream(self, storage: Storage, stream: Any) -> None:
        """Once `storage` is freed, do not reuse it before the work on `stream` is done."""
        raise NotImplementedError(f"record_stream: a {self.device.type} device has no streams")

    # For exchanging memory with other libraries. Streams are numbered as DLPack numbers them.

    def dlpack_device(self) -> tuple[int, int]:
        """DLPack's number for this type of device, and the index."""
        if not self.host_memory:
            raise BufferError(f"to_dlpack: cannot lend the memory of a {self.device} tensor")
        return 1, 0

    def exchange_stream(self) -> int | None:
        """The stream that work goes to now, or None if the device has no streams."""
        return None

    def order_streams(self, first: int | None, then: int | None) -> None:
        """Have the stream `then` wait for the work that `first` has now."""
        if then is not None:
            raise ValueError(f"to_dlpack: the {self.device} has no streams, got {then!r}")

    # For `distributed`, which needs nothing from a back end with `host_memory`.

    def connect(self, rank: int, size: int, gather: Callable[[Any], list[Any]]) -> Communicator:
        """A direct link to the devices of a group's other ranks, which all make this call.

        `gather(value)` returns every rank's value. If all raise NotImplementedError, tensors go
        through the host, and a warning gives the message.
        """
        raise NotImplementedError(f"the {self.device.type} back end has no collectives")

    # For decompositions, FFT and special functions.

    def routine(self, name: str, outs: Sequence[Tensor], *arguments: Any) -> None:
        """Fill `outs` by a decomposition, an FFT or a special function from `routines/`.

        No tensor is bfloat16. A back end gets all of them by supplying the next two methods, which
        are there already if it has `host_memory`.
        """
        routines.run(self, name, outs, arguments)

    def array_module(self, name: str, routine: str) -> Any:
        """The device's version of a module such as "numpy.linalg", which `routine` needs."""
        if not self.host_memory:
            raise NotImplementedError(f"{routine}: the {self.device.type} back end has no {name}")
        return routines.host_module(name, routine)

    def as_array(self, tensor: Tensor) -> Any:
        """The tensor's own memory as an array of that library."""
        if not self.host_memory:
            raise NotImplementedError(
                f"the {self.device.type} back end has no decompositions, FFT or special functions"
            )
        return host_array(tensor)
