"""The marks that tell a Module what to do with a tensor that is assigned to it."""

from __future__ import annotations

from typing import Any

import tinytensor
from tinytensor import _overrides
from tinytensor._tensor import Tensor

__all__ = ["Buffer", "Parameter"]


def _tensor_or_empty(name: str, data: object) -> Tensor:
    if data is None:
        return tinytensor.empty(0)
    if not isinstance(data, Tensor):
        raise TypeError(f"{name}: 'data' must be a tensor, got {type(data).__name__}")
    return data


class _Marked(type):
    """Counts a tensor of any class as an instance if it has the attribute that `_mark` names."""

    _mark: str

    def __instancecheck__(cls, instance: object) -> bool:
        if type.__instancecheck__(cls, instance):
            return True
        mark = cls.__dict__.get("_mark")
        return mark is not None and isinstance(instance, Tensor) and getattr(instance, mark, False)


class Parameter(Tensor, metaclass=_Marked):
    """A tensor that a Module lists in `parameters()`. It shares the memory of `data`.

    Operators on it return plain tensors. If `data` is of a Tensor subclass, it keeps that class.
    """

    _mark = "_is_param"
    __torch_function__ = _overrides.disabled

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Any:
        data = _tensor_or_empty("Parameter", data)
        if type(data) is Tensor or issubclass(type(data), Parameter):
            parameter: Tensor = data._alias_as(cls)
        else:
            parameter = data._alias_as(type(data))
            vars(parameter).update(vars(data), _is_param=True)
        parameter.requires_grad = requires_grad
        return parameter

    def __repr__(self) -> str:
        plain = self._alias_as(Tensor)
        with tinytensor.inference_mode(plain.is_inference()):
            plain.requires_grad = self.requires_grad
        return f"Parameter containing:\n{plain!r}"


class Buffer(Tensor, metaclass=_Marked):
    """A plain tensor, marked so that assigning it to a Module calls `register_buffer`."""

    _mark = "_is_buffer"
    persistent: bool

    def __new__(cls, data: Tensor | None = None, *, persistent: bool = True) -> Any:
        data = _tensor_or_empty("Buffer", data)
        buffer = data.detach().requires_grad_(data.requires_grad)
        vars(buffer).update(persistent=persistent, _is_buffer=True)
        return buffer
