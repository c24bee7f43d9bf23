"""Small value types that describe a tensor: its size, device and memory format.

They print with PyTorch's spelling (`torch.Size([2])`), because programs parse those strings.
"""

from __future__ import annotations

import math
import operator
import re
import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, SupportsIndex

from tinytensor._cext import dtypes


class Size(tuple[int, ...]):
    """The shape of a tensor: a tuple of integers."""

    __slots__ = ()

    def __new__(cls, sizes: Iterable[SupportsIndex] = ()) -> Size:
        return super().__new__(cls, map(operator.index, sizes))

    def numel(self) -> int:
        """The number of elements in a tensor of this shape."""
        return math.prod(self)

    if TYPE_CHECKING:  # `_cext/tensor.pyx` supplies this, since shapes are indexed all the time

        def __getitem__(self, index: Any) -> Any: ...

    def __add__(self, other: Any) -> Size:
        return Size((*self, *other)) if isinstance(other, tuple) else NotImplemented

    def __radd__(self, other: Any) -> Size:
        return Size((*other, *self)) if isinstance(other, tuple) else NotImplemented

    def __mul__(self, times: SupportsIndex) -> Size:
        return Size(tuple(self) * times)

    __rmul__ = __mul__

    def __repr__(self) -> str:
        return f"torch.Size({list(self)})"


class Geometry(NamedTuple):
    """Where a tensor's elements lie in its storage. Strides and offset count elements."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    dtype: Any


class device:
    """Names a back end, and one of its devices if it has several: `device("cuda:1")`."""

    __slots__ = ("index", "type")
    type: str
    index: int | None

    def __init__(self, type: str | int | device, index: int | None = None) -> None:
        if isinstance(type, int) and not isinstance(type, bool) and index is None:
            index = type
            type = "cuda"
        if not isinstance(type, (str, device)):
            raise TypeError(f"device: expected a name such as 'cpu', got {type!r}")
        match = re.fullmatch(r"([a-z_][a-z0-9_]*)(?::(0|[1-9][0-9]*))?", str(type))
        if match is None:
            raise RuntimeError(f"device: {type!r} is not of the form 'name' or 'name:index'")
        if index is not None and match[2] is not None:
            raise RuntimeError(f"device: {type!r} has an index already, and got {index} too")
        if index is not None and operator.index(index) < 0:
            raise RuntimeError(f"device: the index must not be negative, got {index}")
        object.__setattr__(self, "type", match[1])
        object.__setattr__(self, "index", index if match[2] is None else int(match[2]))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"device: {name!r} cannot be set; make a new device")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, device) and (self.type, self.index) == (other.type, other.index)

    def __hash__(self) -> int:
        return hash((self.type, self.index))

    def __str__(self) -> str:
        return self.type if self.index is None else f"{self.type}:{self.index}"

    def __repr__(self) -> str:
        index = "" if self.index is None else f", index={self.index}"
        return f"device(type={self.type!r}{index})"

    def __enter__(self) -> device:
        """Make this the default device of the thread until the block ends."""
        default.outer += (default.device,)
        default.device = self
        return self

    def __exit__(self, *exception: object) -> None:
        default.device, default.outer = default.outer[-1], default.outer[:-1]


class _Default(threading.local):
    """Where this thread's factories put a tensor when the call names no device."""

    device: device | None = None
    outer: tuple[Any, ...] = ()  # what it was outside each open `with` block


default = _Default()


CONSTANTS: dict[str, _Constant] = {}


class _Constant:
    def __init__(self, name: str) -> None:
        self._name = name
        CONSTANTS.setdefault(name, self)

    def __repr__(self) -> str:
        return f"torch.{self._name}"


class memory_format(_Constant):
    """The order in which a tensor's dimensions lie in memory."""


class layout(_Constant):
    """How a tensor stores its elements."""


class qscheme(_Constant):
    """How a quantized tensor shares its scales, and how an observer chooses them."""


class QuantizedDType(_Constant):
    """The dtype of a quantized tensor. Python takes it for a `DType`, and no kernel does."""

    is_floating_point = is_complex = False
    _holds_no_tensors = True  # so a tracer gets a call before `__torch_function__` does

    def __init__(self, word: str, codes: dtypes.DType) -> None:
        super().__init__(word.lower())
        self._word, self._codes = word, codes  # the dtype of the integers that are stored
        self.itemsize, self.is_signed = codes.itemsize, codes.is_signed

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return dtypes.DType

    def __torch_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if "quantize" in func.name:
            return func.run_plainly(*args, **kwargs)
        if args and getattr(args[0], "is_quantized", False):
            return args[0]._handle(func, args, kwargs)
        raise NotImplementedError(f"{func.name}: cannot make {self}; use quantize_per_tensor")


contiguous_format = memory_format("contiguous_format")
channels_last = memory_format("channels_last")
channels_last_3d = memory_format("channels_last_3d")
preserve_format = memory_format("preserve_format")
strided, jagged = layout("strided"), layout("jagged")
sparse_coo, sparse_csr, sparse_csc, sparse_bsr, sparse_bsc = SPARSE_LAYOUTS = tuple(
    layout(f"sparse_{kind}") for kind in ("coo", "csr", "csc", "bsr", "bsc")
)
per_tensor_affine = qscheme("per_tensor_affine")
per_tensor_symmetric = qscheme("per_tensor_symmetric")
per_channel_affine = qscheme("per_channel_affine")
per_channel_symmetric = qscheme("per_channel_symmetric")
per_channel_affine_float_qparams = qscheme("per_channel_affine_float_qparams")
qint8: Any = QuantizedDType("QInt8", dtypes.int8)
quint8: Any = QuantizedDType("QUInt8", dtypes.uint8)
qint32: Any = QuantizedDType("QInt32", dtypes.int32)
QUANTIZED_DTYPES = (qint8, quint8, qint32)
