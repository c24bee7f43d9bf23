"""The functions that pickles name. They never move, and read every version that was ever written.

Each takes the format's version first, and trusts nothing else that it is given.
"""

from __future__ import annotations

import pickle
import sys
from typing import Any

import numpy as np

from tinytensor import _types
from tinytensor._cext import dtypes, importing, transfer, views
from tinytensor._cext.layout import allocate
from tinytensor._cext.storage import Storage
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


def _check_version(version: int) -> None:
    if version != VERSION:
        raise pickle.UnpicklingError(
            f"pickle: the data has format version {version!r}, and this tinytensor reads {VERSION}"
        )


def _look_up(kind: str, name: str) -> Any:
    try:
        return NAMED[kind][name]
    except KeyError:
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
