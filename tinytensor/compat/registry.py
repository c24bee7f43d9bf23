"""The table of compatibility names, and the modules that are made from it.

A module is named by its path below the top package: "" or "utils._pytree". Where tinytensor has a
real module of that name, `_lazy.offer` asks here for the names that it lacks.
"""

from __future__ import annotations

import functools
import importlib
import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import GenericAlias, ModuleType
from typing import Any, NoReturn, TypeVar

from tinytensor._lazy import LazyModule, offer

_T = TypeVar("_T")

# Each module's names, as functions that make the objects: few programs use more than a handful.
MODULES: dict[str, dict[str, Callable[[], Any]]] = {}

# PyTorch's older names for whole packages.
_MOVED = ("quantization", "nn.quantized", "nn.intrinsic", "nn.qat")


def defer(modules: str, **makers: Callable[[], Any]) -> None:
    """Put names in each of the `modules`, which commas separate. Each is made on first use."""
    made_once = {name: functools.cache(make) for name, make in makers.items()}
    for module in map(str.strip, modules.split(",")):
        MODULES.setdefault(module, {}).update(made_once)
        while module:
            module = module.rpartition(".")[0]
            MODULES.setdefault(module, {})


def provide(modules: str, /, **members: Any) -> None:
    """Put objects that behave correctly in `modules`."""
    defer(modules, **{name: functools.partial(unchanged, item) for name, item in members.items()})


def provided(modules: str) -> Callable[[_T], _T]:
    """`provide` as a decorator."""

    def register(member: Any) -> Any:
        provide(modules, **{member.__name__: member})
        return member

    return register


def borrow(modules: str, source: str, names: str) -> None:
    """Put names from tinytensor's module `source` in `modules` too."""

    def fetch(name: str) -> Any:
        return getattr(importlib.import_module(f"tinytensor.{source}".rstrip(".")), name)

    defer(modules, **{name: functools.partial(fetch, name) for name in names.split()})


def lack(modules: str, feature: str, names: str) -> None:
    """Put names in `modules` that raise when called. One with a capital initial is a class."""
    makers = {name: functools.partial(_refuser, name, feature) for name in names.split()}
    defer(modules, **makers)


def unchanged(member: _T) -> _T:
    return member


def never(*args: Any, **kwargs: Any) -> bool:
    """False: the feature is never there, or never on."""
    return False


def nothing_to_do(*args: Any, **kwargs: Any) -> None:
    """Is meant for a compiler or a device that is not there, and changes no result."""


def refuse(name: str, feature: str) -> NoReturn:
    raise NotImplementedError(f"{name}: tinytensor does not have {feature}")


def _refuser(name: str, feature: str) -> Any:
    def call(*args: Any, **kwargs: Any) -> NoReturn:
        refuse(name, feature)

    call.__name__ = call.__qualname__ = name
    call.__doc__ = f"Raises, because tinytensor does not have {feature}."
    if not name.lstrip("_")[0].isupper():
        return call
    # Libraries subclass these, test for them and use them in annotations.
    members = {"__new__": call, "__class_getitem__": classmethod(GenericAlias)}
    return type(name, (), {**members, "__doc__": call.__doc__})


def _path(module: str) -> str:
    return module.partition(".")[2]


def _present_name(module: str) -> str | None:
    """The module that `module` is an older name for, if there is one."""
    if any(f"{_path(module)}.".startswith(f"{package}.") for package in _MOVED):
        name = f"tinytensor.ao.{_path(module)}"
        is_in_package = hasattr(importlib.import_module(name.rpartition(".")[0]), "__path__")
        return name if is_in_package and importlib.util.find_spec(name) else None
    return None


def find_name(module: str, name: str) -> Any:
    """The member `name` of the tinytensor module `module`. Raises AttributeError for none."""
    members = MODULES.get(_path(module), {})
    if name in members:
        return members[name]()
    if name == "__all__" and members:
        return [member for member in members if not member.startswith("_")]
    if _path(f"{module}.{name}") in MODULES or _path(f"{module}.{name}") in _MOVED:
        return importlib.import_module(f"{module}.{name}")
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


class KeepsFunctions(LazyModule):
    """A package in which a function has the name of a submodule, as `weight_norm` does.

    Importing that submodule under its second name would put it in the function's place.
    """

    def __setattr__(self, name: str, value: Any) -> None:
        is_submodule = value is sys.modules.get(f"{self.__name__}.{name}", self)
        if not is_submodule or not hasattr(self, name):
            super().__setattr__(name, value)


class _Loader:
    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        module.__doc__ = "Exists so that PyTorch's libraries import; see `tinytensor.compat`."
        if name := _present_name(module.__name__):
            present = importlib.import_module(name)
            vars(module).update(__getattr__=functools.partial(getattr, present))
            vars(module).update(__dir__=functools.partial(dir, present))
            module.__class__ = KeepsFunctions
        else:
            offer(vars(module))


def find_module(module: str) -> ModuleSpec | None:
    """How to make a module, such as "tinytensor.fx", that has no file of its own."""
    loader: Any = _Loader()
    is_known = _path(module) in MODULES or _present_name(module)
    return ModuleSpec(module, loader, is_package=True) if is_known else None
