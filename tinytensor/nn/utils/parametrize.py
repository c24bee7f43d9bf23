"""Computes a module's tensor from others each time that it is read.

The module moves to a subclass of its own, on which the tensor's name is a property. The functions
and the tensors that they start from lie in `module.parametrizations[name]`.
"""

from __future__ import annotations

import contextlib
import copy
import threading
from collections.abc import Sequence
from typing import Any, TypeVar

from tinytensor._cext.blocks import Block
from tinytensor._cext.tensor import describe
from tinytensor._tensor import Tensor
from tinytensor.autograd import no_grad
from tinytensor.nn.modules.container import ModuleDict, ModuleList
from tinytensor.nn.modules.module import Module
from tinytensor.nn.parameter import Parameter

__all__ = [
    "ParametrizationList", "cached", "is_parametrized", "register_parametrization",
    "remove_parametrizations", "transfer_parametrizations_and_params",
    "type_before_parametrizations",
]  # fmt: skip

_Module = TypeVar("_Module", bound=Module)

_Values = dict[tuple[Module, str], Tensor] | None


class _Cache(threading.local):
    values: _Values = None


_cache = _Cache()


class cached(Block, contextlib.ContextDecorator):
    """Inside, this thread computes each parametrized tensor only once."""

    def _save(self) -> _Values:
        return _cache.values

    def _apply(self) -> None:
        if _cache.values is None:
            _cache.values = {}

    def _restore(self, values: _Values) -> None:
        _cache.values = values


def _keep(module: Module, name: str, tensor: Tensor) -> None:
    if isinstance(tensor, Parameter):
        module.register_parameter(name, tensor)
    else:
        module.register_buffer(name, tensor)


def _inverse_or_same(parametrization: Module, value: Any) -> Any:
    if hasattr(parametrization, "right_inverse"):
        with contextlib.suppress(NotImplementedError):
            return parametrization.right_inverse(value)
    return value


def _check_like(step: str, result: Any, model: Tensor, *facts: str) -> None:
    if not isinstance(result, Tensor):
        raise ValueError(f"parametrize: {step} must give a tensor, got {type(result).__name__}")
    if any(getattr(result, fact) != getattr(model, fact) for fact in facts):
        raise ValueError(f"parametrize: {step} must give {describe(model)}, got {describe(result)}")


class ParametrizationList(ModuleList):
    """The functions for one tensor, in order, and what the first starts from.

    That is `original`; or `original0`, `original1` and so on, if `right_inverse` gives several.
    """

    def __init__(self, modules: Sequence[Module], original: Tensor, unsafe: bool = False) -> None:
        if not modules:
            raise ValueError("ParametrizationList: needs at least one module")
        super().__init__(modules)
        self.unsafe, before = unsafe, original.detach()
        start: Any = original
        with no_grad():
            for module in reversed(self):
                start = _inverse_or_same(module, start)
        self.is_tensor = not isinstance(start, Sequence)
        self.ntensors = 1 if self.is_tensor else len(start)
        if self.is_tensor:
            _check_like("right_inverse", start, original, "dtype", "device")
            original.data = start  # the same object, which an optimizer may already hold
            _keep(self, "original", original)
        for name, part in zip(self._names(), () if self.is_tensor else start, strict=False):
            _check_like("right_inverse", part, original)
            part = Parameter(part) if isinstance(original, Parameter) else part
            _keep(self, name, part.requires_grad_(original.requires_grad))
        try:
            if not unsafe:
                _check_like("forward, unless it is unsafe,", self(), before, "dtype", "shape")
        except Exception:
            original.data = before
            raise

    def _names(self) -> list[str]:
        return ["original"] if self.is_tensor else [f"original{i}" for i in range(self.ntensors)]

    @no_grad()
    def right_inverse(self, value: Any) -> None:
        """Set the originals to values from which `forward` gives `value`."""
        for module in reversed(self):
            if not hasattr(module, "right_inverse"):
                raise RuntimeError(
                    f"parametrize: cannot assign, since {module._get_name()} has no right_inverse"
                )
            value = module.right_inverse(value)
        parts = [value] if self.is_tensor else value
        if not isinstance(parts, Sequence) or len(parts) != self.ntensors:
            raise ValueError(f"parametrize: right_inverse must give {self.ntensors} tensors")
        pairs = [(getattr(self, n), part) for n, part in zip(self._names(), parts, strict=True)]
        for original, part in pairs:
            _check_like("right_inverse", part, original, "dtype")
        for original, part in pairs:
            original.set_(part)

    def forward(self) -> Tensor:
        values = [getattr(self, name) for name in self._names()]
        for module in self:
            values = [module(*values)]
        return values[0]


def _computed(name: str) -> property:
    def read(module: Module) -> Tensor:
        cache = {} if _cache.values is None else _cache.values
        if (module, name) not in cache:
            cache[module, name] = module.parametrizations[name]()
        return cache[module, name]

    return property(read, lambda module, value: module.parametrizations[name].right_inverse(value))


def _refuse_pickling(module: Module) -> Any:
    raise RuntimeError("pickle: a parametrized module has no lasting class; save its state_dict()")


def _deep_copy(module: Module, memo: dict[int, Any]) -> Module:
    twin = memo[id(module)] = type(module).__new__(type(module))
    vars(twin).update(copy.deepcopy(vars(module), memo))
    return twin


def _set_class(module: Module, plain: type[Module]) -> None:
    """Every change makes a new class, since copies of the module share the old one."""
    members: dict[str, Any] = {name: _computed(name) for name in module.parametrizations}
    if not members:
        del module.parametrizations
        module.__class__ = plain
        return
    members["__getstate__"] = _refuse_pickling
    members["__deepcopy__"] = getattr(plain, "__deepcopy__", _deep_copy)
    module.__class__ = type(f"Parametrized{plain.__name__}", (plain,), members)


def _install(module: Module, name: str, functions: ParametrizationList) -> None:
    plain = type_before_parametrizations(module)
    if not is_parametrized(module):
        module.parametrizations = ModuleDict()
    module._forget(name)
    module.parametrizations[name] = functions
    _set_class(module, plain)


def register_parametrization(
    module: _Module, tensor_name: str, parametrization: Module, *, unsafe: bool = False
) -> _Module:
    """From now on, reading the parameter or buffer gives `parametrization` of it.

    Assigning to it goes through `parametrization.right_inverse`. Unless `unsafe`, one trial checks
    that the dtype and shape stay the same.
    """
    parametrization.train(module.training)
    if is_parametrized(module, tensor_name):
        if not unsafe:
            value = getattr(module, tensor_name)
            result = parametrization(value)
            _check_like("forward, unless it is unsafe,", result, value, "dtype", "shape")
            inverse = _inverse_or_same(parametrization, result)
            _check_like("a later right_inverse", inverse, value, "dtype", "shape")
        module.parametrizations[tensor_name].append(parametrization).unsafe |= unsafe
        return module
    original = module._parameters.get(tensor_name, module._buffers.get(tensor_name))
    if original is None:
        raise ValueError(f"register_parametrization: {tensor_name!r} is not a parameter or buffer")
    _install(module, tensor_name, ParametrizationList([parametrization], original, unsafe))
    return module


def is_parametrized(module: Module, tensor_name: str | None = None) -> bool:
    """Whether this tensor of the module is parametrized, or by default any."""
    table = getattr(module, "parametrizations", None)
    if not isinstance(table, ModuleDict):
        return False
    return len(table) > 0 if tensor_name is None else tensor_name in table


def remove_parametrizations(
    module: _Module, tensor_name: str, leave_parametrized: bool = True
) -> _Module:
    """Make the tensor a plain one again: with its present value, or else with the original's."""
    if not is_parametrized(module, tensor_name):
        raise ValueError(f"remove_parametrizations: {tensor_name!r} is not parametrized")
    functions = module.parametrizations[tensor_name]
    if functions.is_tensor:
        tensor = functions.original
        if leave_parametrized:
            tensor.data = getattr(module, tensor_name)
    elif leave_parametrized:
        tensor = getattr(module, tensor_name).detach()
        if isinstance(functions.original0, Parameter):
            tensor = Parameter(tensor, functions.original0.requires_grad)
    else:
        raise ValueError(f"remove_parametrizations: {tensor_name!r} has no single original")
    plain = type_before_parametrizations(module)
    del module.parametrizations[tensor_name]
    _set_class(module, plain)
    _keep(module, tensor_name, tensor)
    return module


def type_before_parametrizations(module: Module) -> type[Module]:
    """The class that the module was made as."""
    return type(module).__bases__[0] if is_parametrized(module) else type(module)


def transfer_parametrizations_and_params(
    from_module: Module, to_module: _Module, tensor_name: str | None = None
) -> _Module:
    """Have `to_module` share the functions and originals of this tensor, or by default of all."""
    if is_parametrized(from_module):
        for name in from_module.parametrizations if tensor_name is None else [tensor_name]:
            shared = copy.copy(from_module.parametrizations[name])
            for table in ("_parameters", "_buffers", "_modules"):
                vars(shared)[table] = dict(vars(shared)[table])
            _install(to_module, name, shared)
    return to_module
