"""Turns an object into the pickle that PyTorch would write for it, and a list of storages.

Python's pickler writes a name only after importing it, and `torch` may be absent or be the real
one. So each such name goes out as a random marker, and is put in afterwards.
"""

from __future__ import annotations

import io
import os
import re
import sys
from collections import OrderedDict
from collections.abc import Callable
from types import FunctionType
from typing import Any, NamedTuple

from tinytensor import _types, _utils, return_types
from tinytensor._cext import dtypes
from tinytensor._cext.dispatch import Operator
from tinytensor._cext.storage import Storage
from tinytensor._pickling import attributes_of
from tinytensor._tensor import Tensor
from tinytensor.devices.generator import Generator
from tinytensor.serialization._names import _get_layout, name_for
from tinytensor.storage import CLASSES, TypedStorage

_PLAIN = {int, float, str, bool, tuple, list, dict, OrderedDict, bytes, type(None), Tensor}
_NAMED = (type, FunctionType, Operator, dtypes.DType, _types.memory_format, _types.qscheme)


class Record(NamedTuple):
    """A storage in the file. With no dtype, it is untyped."""

    key: str
    storage: Storage
    dtype: dtypes.DType | None

    @property
    def length(self) -> int:
        return len(self.storage) // (self.dtype or dtypes.uint8).itemsize


def _no_hooks() -> OrderedDict[int, Any]:
    """PyTorch makes this the tensor's table of hooks, so each needs one of its own."""
    return OrderedDict()


def _without_frames(data: bytes) -> bytes:
    """Frames are optional, and state lengths that are about to change."""
    import pickletools  # slow to import, and the default protocol has no frames

    pieces, start = [], 0
    for opcode, _, position in pickletools.genops(data):
        if opcode.name == "FRAME" and position is not None:
            pieces.append(data[start:position])
            start = position + 9
    return b"".join([*pieces, data[start:]])


class Flattener:
    """One call of `save`."""

    def __init__(self, is_legacy: bool, location: Callable[[Storage], str]) -> None:
        self.is_legacy, self.location = is_legacy, location
        self.records: dict[int, Record] = {}  # by the id of the storage
        self.markers: dict[Any, int | None] = {}
        self.names: list[bytes] = []
        self.nonce = os.urandom(11) + b"\x01"  # the last byte fixes the integer's length and sign

    def dumps(self, obj: Any, pickle_module: Any, protocol: int) -> bytes:
        inherited = getattr(pickle_module.Pickler, "reducer_override", None)

        def reducer_override(pickler: Any, value: Any) -> Any:
            recipe = self.reduce(value)
            return inherited(pickler, value) if recipe is NotImplemented and inherited else recipe

        hooks = {"persistent_id": self.persistent_id, "reducer_override": reducer_override}
        buffer = io.BytesIO()
        type("Pickler", (pickle_module.Pickler,), hooks)(buffer, protocol).dump(obj)
        data = buffer.getvalue() if 0 <= protocol < 4 else _without_frames(buffer.getvalue())
        marker = re.compile(b"\x8a\x10(....)" + re.escape(self.nonce) + b"Q", re.DOTALL)
        return marker.sub(lambda found: self.names[int.from_bytes(found[1], "little")], data)

    def persistent_id(self, value: Any) -> Any:
        if type(value) in _PLAIN:
            return None
        if isinstance(value, _NAMED):
            if id(value) not in self.markers:
                self.markers[id(value)] = self.new_marker(value)
            return self.markers[id(value)]
        if isinstance(value, (Storage, TypedStorage)):
            value = self.record(value.untyped(), getattr(value, "dtype", None))
        if type(value) is not Record:
            return None
        kind = Storage if value.dtype is None else CLASSES[value.dtype]
        fields = "storage", kind, value.key, self.location(value.storage), value.length
        return (*fields, None) if self.is_legacy else fields

    def new_marker(self, value: Any) -> int | None:
        name = name_for(value)
        if name is None:
            return None
        self.names.append("c{}\n{}\n".format(*name).encode())
        return int.from_bytes((len(self.names) - 1).to_bytes(4, "little") + self.nonce, "little")

    def record(self, storage: Storage, dtype: dtypes.DType | None) -> Record:
        """A storage has one dtype in the file: the first that it is seen with."""
        if id(storage) not in self.records:
            if dtype in dtypes.STORAGE_ONLY:  # no class has it, and old files need one
                dtype = dtypes.uint8 if self.is_legacy else None
            fits = dtype is not None and len(storage) % dtype.itemsize == 0
            key = str(len(self.records))
            self.records[id(storage)] = Record(key, storage, dtype if fits else None)
        return self.records[id(storage)]

    def reduce(self, value: Any) -> Any:
        kind = type(value)
        if kind is OrderedDict:
            return NotImplemented
        if isinstance(value, Tensor):
            is_usual = kind.__reduce_ex__ is Tensor.__reduce_ex__
            is_usual &= kind.__reduce__ is Tensor.__reduce__
            return self.reduce_tensor(value) if is_usual else NotImplemented
        if kind is _types.Size:
            return kind, (tuple(value),)
        if kind is _types.device:
            return kind, (value.type,) if value.index is None else (value.type, value.index)
        if kind is _types.layout:
            return _get_layout, (str(value),)
        if kind is Generator:
            return kind, (value.device,), (value.initial_seed(), None, value.get_state())
        if isinstance(value, return_types._Results):
            return kind, (tuple(value),)
        return NotImplemented

    def reduce_tensor(self, tensor: Tensor) -> tuple[Any, ...]:
        state = attributes_of(tensor)
        parameters = sys.modules.get("tinytensor.nn.parameter")  # if not loaded, there are none
        if parameters is not None and issubclass(type(tensor), parameters.Parameter):
            fields = tensor._alias_as(Tensor), tensor.requires_grad, _no_hooks()
            if state:
                return _utils._rebuild_parameter_with_state, (*fields, state)
            return _utils._rebuild_parameter, fields
        rebuild, args = self.reduce_values(tensor)
        if type(tensor) is Tensor and not state:
            return rebuild, args
        return _utils._rebuild_from_type_v2, (rebuild, type(tensor), args, state)

    def reduce_values(self, tensor: Tensor) -> tuple[Any, tuple[Any, ...]]:
        shape, strides, offset, dtype = tensor._geometry
        wants_grad = tensor.requires_grad
        if tensor.is_meta:
            return _utils._rebuild_meta_tensor_no_storage, (dtype, shape, strides, wants_grad)
        record = self.record(tensor.untyped_storage(), dtype)
        args = record, offset, shape, strides, wants_grad, _no_hooks()
        if record.dtype is dtype:
            return _utils._rebuild_tensor_v2, args
        return _utils._rebuild_tensor_v3, (*args, dtype)
