"""The marks that tell a Module what to do with a tensor that is assigned to it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import tinytensor
from tinytensor import _overrides
from tinytensor._tensor import Tensor

__all__ = [
    "Buffer", "Parameter", "UninitializedBuffer", "UninitializedParameter",
    "UninitializedTensorMixin", "is_lazy",
]  # fmt: skip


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


# What can be done to a tensor that has no shape yet: enough to move it and to convert it.
_SHAPELESS_OPERATORS = frozenset(
    {"bfloat16", "copy_", "cpu", "cuda", "data", "double", "float", "half", "to", "type"}
)


class UninitializedTensorMixin:
    """A tensor whose shape a lazy module will infer. Until then it has only a dtype and device."""

    __slots__ = ()
    cls_to_become: type[Tensor]

    def materialize(self: Any, shape: Sequence[int], device: Any = None, dtype: Any = None) -> None:
        """Become an ordinary tensor of this shape, whose values are still to be set."""
        self.data = tinytensor.empty(shape, device=device or self.device, dtype=dtype or self.dtype)
        self.__class__ = self.cls_to_become

    @property
    def shape(self) -> Any:
        raise RuntimeError("shape: is unknown until the lazy module is first called")

    def share_memory_(self) -> Any:
        raise RuntimeError("share_memory_: call the lazy module once first")

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"

    def __reduce_ex__(self: Any, protocol: Any) -> Any:
        return type(self), (self.requires_grad,)

    def __deepcopy__(self: Any, memo: dict[int, Any]) -> Any:
        twin = type(self)(self.requires_grad, self.device, self.dtype)
        vars(twin).update(vars(self))
        return twin

    @classmethod
    def __torch_function__(
        cls, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func.__name__ not in _SHAPELESS_OPERATORS:
            raise ValueError(
                f"{func.__name__}: an {cls.__name__} has no values; call its module once first"
            )
        return _overrides.disabled(func, types, args, kwargs)


def is_lazy(param: object) -> bool:
    """Whether `param` still waits for its shape."""
    return isinstance(param, UninitializedTensorMixin)


class UninitializedParameter(UninitializedTensorMixin, Parameter):  # type: ignore[misc]
    """A Parameter that waits for its shape."""

    cls_to_become = Parameter

    def __new__(cls, requires_grad: bool = True, device: Any = None, dtype: Any = None) -> Any:
        return Parameter.__new__(
            cls, tinytensor.empty(0, device=device, dtype=dtype), requires_grad
        )


class UninitializedBuffer(UninitializedTensorMixin, Tensor):  # type: ignore[misc]
    """A buffer that waits for its shape."""

    cls_to_become = Tensor

    def __new__(
        cls,
        requires_grad: bool = False,
        device: Any = None,
        dtype: Any = None,
        persistent: bool = True,
    ) -> Any:
        buffer = tinytensor.empty(0, device=device, dtype=dtype)._alias_as(cls)
        buffer.requires_grad = requires_grad
        vars(buffer).update(persistent=persistent, _is_buffer=True)
        return buffer
