"""Teaches `pickle` and `copy` about tensors and the values that describe them.

A storage is an object of its own in a pickle, so views that shared one still share it afterwards.
`_utils.py` has the functions that read what is written here.
"""

from __future__ import annotations

import copy
import copyreg
import pickle
import sys
from types import MemberDescriptorType
from typing import Any

from tinytensor import _types
from tinytensor._cext import dispatch, dtypes, importing
from tinytensor._cext.storage import Storage
from tinytensor._storage import as_tensor
from tinytensor._tensor import Tensor, attach
from tinytensor._utils import (
    NAMED,
    PACKAGES,
    VERSION,
    restore_storage,
    restore_tensor,
    restore_value,
    set_state,
)
from tinytensor.devices.generator import CounterGenerator, Generator

Recipe = tuple[Any, ...]


def _value(kind: str, *fields: Any) -> Recipe:
    return restore_value, (VERSION, kind, *fields)


def package_of(operator: dispatch.Operator) -> tuple[str, str] | None:
    """The package, such as "linalg", that has an operator, and its name there."""
    for package in PACKAGES:
        members = getattr(sys.modules.get(f"tinytensor.{package}"), "__dict__", {})
        if names := [name for name, member in members.items() if member is operator]:
            return package, min(names)
    return None


def _reduce_operator(operator: dispatch.Operator) -> Recipe:
    for kind, table in NAMED.items():
        if table.get(operator.name) is operator:
            return _value(kind, operator.name)
    if place := package_of(operator):
        return _value(*place)
    raise pickle.PicklingError(f"pickle: {operator.name} is private, so it has no lasting name")


def _reduce_generator(generator: Generator) -> Recipe:
    return _value("generator", str(generator.device), importing.to_bytes(generator.get_state()))


def _restore_generator(generator: Generator, state: tuple[int, int | None, Tensor]) -> None:
    """Takes what PyTorch writes: the seed, an offset for GPUs, and the state."""
    generator.set_state(state[2].cpu())


def reduce_storage(storage: Storage) -> Recipe:
    whole = as_tensor(storage)
    content = len(storage) if whole.is_meta else importing.to_bytes(whole)
    return restore_storage, (VERSION, str(storage.device), content, sys.byteorder)


def attributes_of(tensor: Tensor) -> Any:
    """What Python code has stored on the tensor, in the form that pickle restores."""
    own = getattr(type(tensor), "__getstate__", None)
    if own is not getattr(object, "__getstate__", None):
        return tensor.__getstate__()
    slots = {
        name: getattr(tensor, name)
        for cls in type(tensor).__mro__
        if "__slots__" in vars(cls)
        for name, member in vars(cls).items()
        if isinstance(member, MemberDescriptorType) and hasattr(tensor, name)
    }
    return (vars(tensor), slots) if slots else vars(tensor) or None


def __reduce__(self: Tensor) -> Recipe:
    """The values, the class, the attributes and `requires_grad`; neither `grad` nor history."""
    shape, strides, offset, dtype = self._geometry
    subclass = None if type(self) is Tensor else type(self)
    fields = (self.untyped_storage(), dtype._name, shape, strides, offset, self.requires_grad)
    return restore_tensor, (VERSION, *fields, subclass), attributes_of(self)


def __deepcopy__(self: Tensor, memo: dict[int, Any]) -> Tensor:
    """As a pickle would copy it, but with `grad` too."""
    if not self.is_leaf:
        raise RuntimeError("deepcopy: the tensor has a history on the tape; detach() it first")
    restore, (version, storage, *fields), attributes = __reduce__(self)
    if id(storage) not in memo:
        memo[id(storage)] = storage.clone()
        memo.setdefault(id(memo), []).append(storage)  # so that nothing else gets its id
    twin = memo[id(self)] = restore(version, memo[id(storage)], *fields)
    twin.grad = copy.deepcopy(self.grad, memo)
    return set_state(twin, copy.deepcopy(attributes, memo))


attach(__reduce__=__reduce__, __deepcopy__=__deepcopy__)
Generator.__setstate__ = _restore_generator  # type: ignore[attr-defined]

copyreg.pickle(Storage, reduce_storage)
copyreg.pickle(Generator, _reduce_generator)
copyreg.pickle(CounterGenerator, _reduce_generator)
copyreg.pickle(dtypes.DType, lambda dtype: _value("dtype", dtype._name))
copyreg.pickle(_types.Size, lambda size: _value("size", *size))
copyreg.pickle(_types.device, lambda device: _value("device", str(device)))
for _kind in (_types.layout, _types.memory_format, _types.qscheme, _types.QuantizedDType):
    copyreg.pickle(_kind, lambda constant: _value("constant", constant._name))
for _kind in vars(dispatch).values():
    if isinstance(_kind, type) and issubclass(_kind, dispatch.Operator):
        copyreg.pickle(_kind, _reduce_operator)
