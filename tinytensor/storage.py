"""`TypedStorage`: an `UntypedStorage` seen as items of one dtype, as checkpoints see it."""

from __future__ import annotations

import copy
import io
import operator
from collections.abc import Iterator
from typing import Any

import tinytensor
from tinytensor import _storage, _types
from tinytensor._cext import dtypes
from tinytensor._cext.storage import Storage as UntypedStorage
from tinytensor._legacy import _WORDS
from tinytensor._tensor import Tensor
from tinytensor.operators._allocation import Device

__all__ = ["TypedStorage", "UntypedStorage"]

# What a typed storage answers just as the untyped one does.
_SAME = (
    "_cdata", "data_ptr", "device", "filename", "get_device", "is_cuda", "is_shared", "is_sparse",
    "nbytes", "resizable",
)  # fmt: skip


class TypedStorage:
    """Made from a number of items, from a sequence of them, or around `wrap_storage`."""

    dtype: dtypes.DType

    def __init__(
        self,
        *args: Any,
        device: Device = None,
        dtype: dtypes.DType | None = None,
        wrap_storage: UntypedStorage | None = None,
        _internal: bool = False,
    ) -> None:
        self.dtype = dtype or dtypes.get_default_dtype()
        if wrap_storage is None:
            wrap_storage = _storage.construct(*args, device=device, dtype=self.dtype)
        elif args or device is not None or not isinstance(wrap_storage, UntypedStorage):
            raise RuntimeError("TypedStorage: 'wrap_storage' takes an UntypedStorage and a dtype")
        self._untyped_storage = wrap_storage

    def _as_tensor(self) -> Tensor:
        return _storage.as_tensor(self._untyped_storage, getattr(self.dtype, "_codes", self.dtype))

    def _around(self, untyped: UntypedStorage) -> TypedStorage:
        if untyped is self._untyped_storage:
            return self
        return TypedStorage(wrap_storage=untyped, dtype=self.dtype)

    @classmethod
    def from_file(cls, filename: Any, shared: bool = False, size: int = 0) -> TypedStorage:
        """Map `size` items of a file. Call it on a class such as `FloatStorage`."""
        mapped = _storage.from_file(filename, shared, size * cls.dtype.itemsize)
        return TypedStorage(wrap_storage=mapped, dtype=cls.dtype)

    @classmethod
    def from_buffer(cls, *args: Any, dtype: dtypes.DType | None = None, **kwargs: Any) -> Any:
        """A copy of a buffer's items; the arguments are those of `UntypedStorage.from_buffer`."""
        dtype = dtype or getattr(cls, "dtype", dtypes.get_default_dtype())
        copied = _storage.from_buffer(*args, dtype=dtype, **kwargs)
        return TypedStorage(wrap_storage=copied, dtype=dtype)

    def untyped(self) -> UntypedStorage:
        """The same memory as bytes."""
        return self._untyped_storage

    def element_size(self) -> int:
        """The bytes in one item."""
        return self.dtype.itemsize

    def size(self) -> int:
        """The number of items."""
        return len(self._untyped_storage) // self.dtype.itemsize

    __len__ = size

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return self._around(_storage.part(self._untyped_storage, index, self.dtype.itemsize))
        return self._as_tensor()[operator.index(index)].item()

    def __setitem__(self, index: int | slice, value: Any) -> None:
        self._as_tensor()[index] = value

    def __iter__(self) -> Iterator[Any]:
        return iter(self.tolist())

    def __repr__(self) -> str:
        kind = f"TypedStorage(dtype={self.dtype}, device={self._untyped_storage.device})"
        return _storage.describe(self._as_tensor(), kind)

    def tolist(self) -> list[Any]:
        """The items as Python numbers."""
        return self._as_tensor().tolist()

    def fill_(self, value: Any) -> TypedStorage:
        """Set every item."""
        self[:] = value
        return self

    def copy_(self, source: Any, non_blocking: bool | None = None) -> TypedStorage:
        """Overwrite the bytes with those of a storage of the same length."""
        return self._around(self._untyped_storage.copy_(source))

    def clone(self) -> TypedStorage:
        """A copy in memory of its own."""
        return self._around(self._untyped_storage.clone())

    __copy__ = clone

    def __deepcopy__(self, memo: dict[int, Any]) -> TypedStorage:
        return self._around(copy.deepcopy(self._untyped_storage, memo))

    def resize_(self, size: int) -> TypedStorage:
        """Grow to `size` items."""
        return self._around(self._untyped_storage.resize_(size * self.dtype.itemsize))

    def share_memory_(self) -> TypedStorage:
        """Move host memory to where other processes can map it."""
        return self._around(self._untyped_storage.share_memory_())

    def to(self, *, device: Device, non_blocking: bool = False) -> TypedStorage:
        """The storage itself if it is on `device`, and otherwise a copy there."""
        return self._around(self._untyped_storage.to(device=device))

    def cpu(self) -> TypedStorage:
        """`to` the cpu."""
        return self.to(device="cpu")

    def cuda(self, device: Device = None, non_blocking: bool = False) -> TypedStorage:
        """`to` a GPU."""
        return self._around(_storage.cuda(self._untyped_storage, device))

    def type(self, dtype: Any = None, non_blocking: bool = False) -> Any:
        """A copy converted to a class such as `IntStorage`; with none, the name of its own."""
        if dtype is None:
            return self._as_tensor().type().replace("Tensor", "Storage")
        kind = getattr(tinytensor, dtype.rpartition(".")[2]) if isinstance(dtype, str) else dtype
        converted = self._as_tensor().to(kind.dtype, copy=True).untyped_storage()
        return TypedStorage(wrap_storage=converted, dtype=kind.dtype)


for _name in _SAME:
    setattr(TypedStorage, _name, property(operator.attrgetter(f"_untyped_storage.{_name}")))


class _StorageType(type):
    """The class of `FloatStorage` and its kin, which make and recognise cpu storages of a dtype."""

    dtype: dtypes.DType

    def __call__(cls, *args: Any, wrap_storage: UntypedStorage | None = None) -> TypedStorage:
        return TypedStorage(*args, wrap_storage=wrap_storage, dtype=cls.dtype)

    def __instancecheck__(cls, instance: Any) -> bool:
        is_like = isinstance(instance, TypedStorage) and instance.dtype is cls.dtype
        return is_like and instance.device.type == "cpu"


CLASSES: dict[dtypes.DType, Any] = {
    dtype: _StorageType(
        f"{word}Storage", (TypedStorage,), {"dtype": dtype, "__module__": "tinytensor"}
    )
    for dtype, word in (_WORDS | {each: each._word for each in _types.QUANTIZED_DTYPES}).items()
}
for _class in CLASSES.values():
    globals()[_class.__name__] = _class
    _method = _class.__name__.removesuffix("Storage").lower().replace("complex", "complex_")
    if _class.dtype in _WORDS:
        setattr(TypedStorage, _method, lambda self, kind=_class: self.type(kind))
Storage = CLASSES[dtypes.float32]


def is_storage(obj: Any, /) -> bool:
    """Whether `obj` is a storage, typed or not."""
    return isinstance(obj, (TypedStorage, UntypedStorage))


def _load_from_bytes(b: bytes) -> TypedStorage:
    """PyTorch's plain pickles name this: they hold each storage as a small checkpoint."""
    return tinytensor.load(io.BytesIO(b), weights_only=True)
