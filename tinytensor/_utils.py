"""The functions that pickles name. They never move, and read every version that was ever written.

Our own pickles name `restore_*`, which take the format's version first. Checkpoints are in
PyTorch's format, and name `_rebuild_*`. None of them trusts what it is given.
"""

from __future__ import annotations

import importlib
import pickle
import sys
from collections.abc import Callable
from types import MemberDescriptorType
from typing import Any

import numpy as np

from tinytensor import _types
from tinytensor._cext import dtypes, importing, transfer, views
from tinytensor._cext.layout import allocate
from tinytensor._cext.storage import Storage
from tinytensor._lazy import first_use
from tinytensor._lazy import offer as _offer
from tinytensor._storage import as_tensor
from tinytensor._tensor import Tensor
from tinytensor.devices import get_backend
from tinytensor.devices.generator import Generator
from tinytensor.operators import declare

VERSION = 1

# The objects that exist once, and are saved by kind and name.
NAMED: dict[str, dict[str, Any]] = {
    "dtype": dtypes.BY_NAME,
    "constant": _types.CONSTANTS,
    "function": declare.FUNCTIONS,
    "nn function": declare.NN_FUNCTIONS,
    "method": declare.METHODS,
}
# Kinds too, for the operators in them.
PACKAGES: tuple[str, ...] = ("linalg", "fft", "sparse", "special", "signal.windows")
PACKAGES += tuple(f"contrib.{part}" for part in ("fused", "graph", "quantum", "spiking", "vision"))


def _check_version(version: int) -> None:
    if version != VERSION:
        raise pickle.UnpicklingError(
            f"pickle: the data has format version {version!r}, and this tinytensor reads {VERSION}"
        )


def _look_up(kind: str, name: str) -> Any:
    try:
        if kind in PACKAGES:
            return getattr(importlib.import_module(f"tinytensor.{kind}"), name)
        return NAMED[kind][name]
    except (KeyError, AttributeError):
        message = f"pickle: this tinytensor has no {kind} called {name!r}"
        raise pickle.UnpicklingError(message) from None


def _bytes_as_tensor(content: bytes) -> Tensor:
    return importing.share_array(np.frombuffer(content, np.uint8), "pickle")


def restore_value(version: int, kind: str, *fields: Any) -> Any:
    """A size, a device, a generator, or one of the `NAMED` objects."""
    _check_version(version)
    if kind == "size":
        return _types.Size(fields)
    if kind == "device":
        return _types.device(*fields)
    if kind == "generator":
        device, state = fields
        return Generator(device).set_state(_bytes_as_tensor(state))
    return _look_up(kind, *fields)


def restore_storage(version: int, device: str, content: bytes | int, byteorder: str) -> Storage:
    """A storage from its bytes, or on a device that holds no values from their number."""
    _check_version(version)
    if byteorder != sys.byteorder:
        raise pickle.UnpicklingError(
            f"pickle: cannot read the data of a {byteorder}-endian machine"
        )
    length = content if isinstance(content, int) else len(content)
    whole = allocate(get_backend(device), (length,), dtypes.uint8)
    if not isinstance(content, int):
        transfer.copy_into(whole, _bytes_as_tensor(content))
    elif not whole.is_meta:
        raise pickle.UnpicklingError(f"pickle: a storage on {device} came without its bytes")
    return whole.untyped_storage()


def restore_tensor(
    version: int,
    storage: Storage,
    dtype: str,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    offset: int,
    requires_grad: bool,
    subclass: type[Tensor] | None,
) -> Tensor:
    """A leaf over `storage`. Pickle itself restores its attributes."""
    _check_version(version)
    try:
        tensor = views.from_storage(storage, _look_up("dtype", dtype), shape, strides, offset)
        return tensor._alias_as(subclass or Tensor).requires_grad_(requires_grad)
    except (RuntimeError, TypeError, OverflowError) as error:
        raise pickle.UnpicklingError(f"pickle: the tensor is damaged: {error}") from error


def set_state(target: Any, state: Any) -> Any:
    """Give an object the attributes that were pickled with it, and return it."""
    if state is not None and hasattr(type(target), "__setstate__"):
        target.__setstate__(state)
    elif state is not None:
        plain, slots = state if isinstance(state, tuple) else (state, None)
        if plain:
            vars(target).update(dict.items(plain))
        for name, value in dict.items(slots or {}):
            if not isinstance(getattr(type(target), name, None), MemberDescriptorType):
                raise pickle.UnpicklingError(f"{type(target).__name__} has no slot {name!r}")
            setattr(target, name, value)
    return target


def _rebuild_tensor_v3(
    storage: Any,
    storage_offset: int,
    size: tuple[int, ...],
    stride: tuple[int, ...],
    requires_grad: bool,
    backward_hooks: Any,
    dtype: dtypes.DType,
    metadata: dict[str, bool] | None = None,
) -> Tensor:
    """A leaf over a storage, which must hold every element. `metadata` has PyTorch's lazy signs."""
    if not (isinstance(size, (tuple, list)) and isinstance(stride, (tuple, list))):
        raise pickle.UnpicklingError("a tensor's shape and strides must be tuples of ints")
    try:
        tensor = views.from_storage(storage.untyped(), dtype, size, stride, storage_offset)
    except RuntimeError as error:
        reason = str(error).removeprefix("as_strided: ")
        raise pickle.UnpicklingError(f"a tensor does not fit its storage: {reason}") from None
    if metadata:  # on the storage, which unlike an expanded tensor is no larger than the file
        values = as_tensor(storage.untyped(), dtype)
        values = values.conj() if metadata.get("conj") else values
        values = -values if metadata.get("neg") else values
        tensor = views.from_storage(values.untyped_storage(), dtype, size, stride, storage_offset)
    return tensor.requires_grad_() if requires_grad else tensor


def _rebuild_tensor_v2(
    storage: Any,
    storage_offset: int,
    size: tuple[int, ...],
    stride: tuple[int, ...],
    requires_grad: bool = False,
    backward_hooks: Any = None,
    metadata: dict[str, bool] | None = None,
) -> Tensor:
    """As version 3, with the dtype of a typed storage."""
    geometry = storage_offset, size, stride
    return _rebuild_tensor_v3(storage, *geometry, requires_grad, None, storage.dtype, metadata)


_rebuild_tensor = _rebuild_tensor_v2


def _rebuild_meta_tensor_no_storage(
    dtype: dtypes.DType, size: tuple[int, ...], stride: tuple[int, ...], requires_grad: bool
) -> Tensor:
    nbytes = views.elements_needed(_types.Size(size), _types.Size(stride), 0) * dtype.itemsize
    storage = Storage(nbytes, device="meta")
    return _rebuild_tensor_v3(storage, 0, size, stride, requires_grad, None, dtype)


def _rebuild_sparse_tensor(layout: _types.layout, data: tuple[Any, ...]) -> Tensor:
    """`data` has the indices, the values and the shape. Our own pickles name this too."""
    return first_use("tinytensor.sparse._saving").rebuild(layout, data)  # a layer above this one


def _rebuild_qtensor(
    storage: Any,
    storage_offset: int,
    size: tuple[int, ...],
    stride: tuple[int, ...],
    quantizer_params: tuple[Any, ...],
    requires_grad: bool,
    backward_hooks: Any,
) -> Tensor:
    """The parameters are the scheme, scale, zero point and any axis. Our pickles name this too."""
    if storage.dtype not in _types.QUANTIZED_DTYPES or type(quantizer_params) is not tuple:
        raise pickle.UnpicklingError("a quantized tensor needs a quantized storage, and a scheme")
    geometry = storage_offset, size, stride
    codes = _rebuild_tensor_v3(storage, *geometry, False, None, storage.dtype._codes)
    conversion = first_use("tinytensor.operators.quantized").conversion
    try:
        return conversion.restore(codes, *quantizer_params)
    except (RuntimeError, TypeError, ValueError, OverflowError) as error:
        raise pickle.UnpicklingError(f"a quantized tensor is damaged: {error}") from None


def _rebuild_packed_weights(
    weight: Tensor, bias: Tensor | None, groups: int, transposed: bool
) -> Any:
    """A quantized layer's weights, in a pickled module or a trace. PyTorch has no such name."""
    if not (isinstance(weight, Tensor) and weight.is_contiguous()):  # so no larger than the file
        raise pickle.UnpicklingError("a quantized layer's weight must be a contiguous tensor")
    if not weight.numel() and max(weight.shape) > 2**16:  # each filter gets a scale, even if empty
        raise pickle.UnpicklingError(f"a quantized layer's weight cannot be {tuple(weight.shape)}")
    layers = first_use("tinytensor.operators.quantized").layers
    return layers.Weights(weight, bias, groups, transposed)


class _PackedRecord:
    """The fields of a quantized recurrent layer, which PyTorch saves as a `ScriptObject`."""

    state: Any = None

    @classmethod
    def holding(cls, fields: tuple[Any, ...], kind: str) -> _PackedRecord:
        record = cls()
        record.state = fields, kind
        return record

    @staticmethod
    def fields_of(record: Any) -> tuple[Any, ...]:
        if not (isinstance(record, _PackedRecord) and type(record.state) is tuple and record.state):
            raise TypeError(f"expected whole packed weights, got {type(record).__name__}")
        return record.state[0]

    def __getstate__(self) -> Any:
        return self.state

    def __setstate__(self, state: Any) -> None:
        self.state = state


def _rebuild_nested_tensor(buffer: Tensor, sizes: Tensor, strides: Tensor, offsets: Tensor) -> Any:
    """With the strided layout. Our own pickles name this too, and the next."""
    return first_use("tinytensor.nested._saving").rebuild(False, buffer, sizes, strides, offsets)


def _rebuild_njt(fields: dict[str, Any]) -> Tensor:
    """A nested tensor with the jagged layout."""
    return first_use("tinytensor.nested._saving").rebuild(True, fields)


class _CompilerNote:
    """What PyTorch saves with a jagged tensor for its compiler, and we have no use for."""

    def __setstate__(self, state: Any) -> None:
        pass


def _rebuild_parameter_with_state(
    data: Tensor, requires_grad: bool, backward_hooks: Any, state: Any
) -> Tensor:
    parameters = importlib.import_module("tinytensor.nn.parameter")  # a layer above this one
    return set_state(parameters.Parameter(data, requires_grad), state)


def _rebuild_parameter(data: Tensor, requires_grad: bool, backward_hooks: Any) -> Tensor:
    return _rebuild_parameter_with_state(data, requires_grad, backward_hooks, None)


def _rebuild_from_type_v2(
    func: Callable[..., Tensor], new_type: type[Tensor], args: tuple[Any, ...], state: Any
) -> Tensor:
    """A tensor that has attributes or a class of its own."""
    if func is _rebuild_njt and type(args) is tuple:
        return func(*args)  # PyTorch's state only repeats the fields
    is_hollow = func in (_rebuild_sparse_tensor, _rebuild_qtensor, _rebuild_nested_tensor)
    if is_hollow and new_type is Tensor and type(args) is tuple:
        return set_state(func(*args), state)
    if func not in (_rebuild_tensor_v2, _rebuild_tensor_v3, _rebuild_meta_tensor_no_storage):
        raise pickle.UnpicklingError("a tensor subclass must be made from a dense tensor")
    if type(args) is not tuple:
        raise pickle.UnpicklingError("the fields of a tensor must be a tuple")
    plain = func(*args)
    return set_state(plain._alias_as(new_type).requires_grad_(plain.requires_grad), state)


_offer(globals())
