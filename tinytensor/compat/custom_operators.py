"""`library` and `ops`: operators that a library writes in Python and calls by name."""

from __future__ import annotations

import functools
import importlib
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

import tinytensor
from tinytensor import Tensor
from tinytensor.compat.registry import provide, provided, refuse, unchanged
from tinytensor.utils._pytree import tree_leaves

_Function = Callable[..., Any]
_ANY_DEVICE = ("", "default", "compositeexplicitautograd", "compositeimplicitautograd")


class CustomOperator:
    """A Python function for each type of device, and perhaps a gradient formula."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._kernels: dict[str, _Function] = {}
        self._differentiable: Any = None
        self.default = self

    def _register(self, keys: str | Sequence[str] | None, fn: _Function | None) -> Any:
        if fn is None:
            return functools.partial(self._register, keys)
        for key in [keys or ""] if keys is None or isinstance(keys, str) else keys:
            self._kernels["" if key.lower() in _ANY_DEVICE else key.lower()] = fn
        return fn

    def register_kernel(self, device_types: Any, fn: _Function | None = None, /) -> Any:
        return self._register(device_types, fn)

    def register_fake(self, fn: _Function, /) -> Any:
        return self._register("meta", fn)

    def register_autograd(self, backward: _Function, /, *, setup_context: Any = None) -> None:
        def forward(ctx: Any, *inputs: Any) -> Any:
            output = self._run(*inputs)
            if setup_context is not None:
                setup_context(ctx, inputs, output)
            return output

        members = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
        self._differentiable = type(self._name, (tinytensor.autograd.Function,), members)

    def _run(self, *args: Any, **kwargs: Any) -> Any:
        tensors = (leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Tensor))
        device = next((tensor.device.type for tensor in tensors), "cpu")
        kernel = self._kernels.get(device) or self._kernels.get("")
        if kernel is None:
            refuse(self._name, f"a kernel for this operator on the {device}")
        return kernel(*args, **kwargs)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if "tinytensor.onnx._lowering" in sys.modules:  # else no export is running
            tinytensor.onnx._symbolics.note_custom_call(self._name)
        if "autograd" in self._kernels:
            refuse(self._name, "kernels for the Autograd key; use register_autograd")
        if self._differentiable is None:  # the tape records the operators inside
            return self._run(*args, **kwargs)
        if kwargs:
            refuse(self._name, "keyword arguments for an operator with its own gradient")
        return self._differentiable.apply(*args)


class _Supplied(CustomOperator):
    """Ours, in place of one in C++. It has gradients, so what its library adds is not needed."""

    def __init__(self, name: str, function: _Function) -> None:
        super().__init__(name)
        self._kernels[""] = function

    def _register(self, keys: str | Sequence[str] | None, fn: _Function | None) -> Any:
        return unchanged if fn is None else fn

    def register_autograd(self, backward: _Function, /, *, setup_context: Any = None) -> None:
        pass


_OPERATORS: dict[str, CustomOperator] = {}


def _operator(name: str | CustomOperator) -> CustomOperator:
    if isinstance(name, CustomOperator):
        return name
    if not isinstance(name, str) or name.startswith("aten::"):
        refuse("library", "a way to replace the kernels of built-in operators")
    return _OPERATORS.setdefault(name, CustomOperator(name))


@provided("library")
def custom_op(
    name: str, fn: _Function | None = None, /, *, device_types: Any = None, **for_compilers: Any
) -> Any:
    if fn is None:
        return functools.partial(custom_op, name, device_types=device_types)
    _operator(name).register_kernel(device_types, fn)
    return functools.update_wrapper(_operator(name), fn)


@provided("library")
def impl(qualname: Any, types: Any, func: Any = None, *, lib: Any = None) -> Any:
    if isinstance(qualname, Library):  # the older form: (library, name, key)
        qualname, types, func = f"{qualname.ns}::{types}", func, None
    return _operator(qualname).register_kernel(types, func)


@provided("library")
def register_fake(op: Any, func: _Function | None = None, /, **options: Any) -> Any:
    return _operator(op).register_kernel("meta", func)


@provided("library")
def register_autograd(
    op: Any, backward: _Function, /, *, setup_context: Any = None, **_: Any
) -> None:
    _operator(op).register_autograd(backward, setup_context=setup_context)


@provided("library")
def define(qualname: str, schema: str, **options: Any) -> None:
    _operator(qualname)


provide("library", register_kernel=impl, impl_abstract=register_fake)


@provided("library")
class Library:
    def __init__(self, ns: str, kind: str, dispatch_key: str = "") -> None:
        self.ns, self.kind, self.dispatch_key = ns, kind, dispatch_key

    def define(self, schema: str, *args: Any, **options: Any) -> str:
        name = schema.partition("(")[0].strip()
        define(f"{self.ns}::{name}", schema)
        return name

    def impl(self, op_name: Any, fn: _Function, dispatch_key: str = "", **options: Any) -> None:
        operator = f"{self.ns}::{op_name}" if isinstance(op_name, str) else op_name
        impl(operator, dispatch_key or self.dispatch_key, fn)


class _BuiltIn:
    """`ops.aten.name`, or an overload of it. Libraries use these as keys of tables."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __getattr__(self, overload: str) -> _BuiltIn:
        if overload.startswith("_"):
            raise AttributeError(overload)
        return vars(self).setdefault(overload, _BuiltIn(f"{self.__name__}.{overload}"))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        refuse(f"ops.aten.{self.__name__}", "the aten namespace; call the public function")


class _Namespace:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if self._name == "aten":
            return vars(self).setdefault(name, _BuiltIn(name))
        if self._name == "quantized":
            supplied = importlib.import_module("tinytensor.compat.quantized_operators").OPERATORS
            if name in supplied:
                return vars(self).setdefault(name, _Supplied(f"quantized::{name}", supplied[name]))
        operator = _OPERATORS.get(f"{self._name}::{name}")
        if operator is None or operator._kernels.keys() == {"meta"}:
            raise AttributeError(
                f"ops.{self._name}.{name}: no such operator is written in Python, and tinytensor "
                "cannot load PyTorch's C++ extensions"
            )
        return operator


class _Namespaces:
    def __getattr__(self, name: str) -> _Namespace:
        if name.startswith("__"):
            raise AttributeError(name)
        return vars(self).setdefault(name, _Namespace(name))

    def load_library(self, path: str) -> None:
        """Loads nothing. In place of torchvision's operators, it registers ours."""
        folder, file = os.path.split(path)
        if (os.path.basename(folder), file.partition(".")[0]) != ("torchvision", "_C"):
            raise OSError(f"load_library: tinytensor cannot load PyTorch's C++ extensions: {path}")
        supplied = importlib.import_module("tinytensor.compat.torchvision_operators").OPERATORS
        for name, function in supplied.items():
            _OPERATORS[f"torchvision::{name}"] = _Supplied(f"torchvision::{name}", function)


provide("", ops=_Namespaces(), classes=_Namespaces())
