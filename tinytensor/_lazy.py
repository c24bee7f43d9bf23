"""Lets a package offer names that it imports only when they are first used."""

from __future__ import annotations

import importlib
import os
import sys
import threading
from collections.abc import Callable, Collection, Iterable, Mapping
from types import ModuleType
from typing import Any

_PATIENCE = 5  # seconds: the holder of the lock may itself be waiting for an import of ours
_turn = threading.RLock()
os.register_at_fork(after_in_child=lambda: globals().update(_turn=threading.RLock()))


def undisturbed(load: Callable[[str], Any], name: str) -> Any:
    """`load(name)`, in one thread at a time, and with Ctrl-C held back until it is done.

    Threads that enter one package by two doors can deadlock, and an import that is cut short
    leaves a package that cannot be imported again.
    """
    import signal

    held: list[tuple[Any, ...]] = []
    is_main = threading.current_thread() is threading.main_thread()
    handler = signal.getsignal(signal.SIGINT) if is_main else None
    lock, has_turn = _turn, False
    try:
        if callable(handler):
            signal.signal(signal.SIGINT, lambda *details: held.append(details))
        has_turn = lock.acquire(timeout=_PATIENCE)
        return load(name)
    finally:
        if has_turn:
            lock.release()
        if callable(handler):
            signal.signal(signal.SIGINT, handler)
            if held:
                handler(*held[0])


def first_use(module: str) -> Any:
    """Import a module on behalf of a program that never asked for an import."""
    if module in sys.modules:  # whole, or in the hands of a thread that Python will wait for
        return importlib.import_module(module)
    return undisturbed(importlib.import_module, module)


class _CompatFinder:
    """Python's last resort for a module such as `tinytensor.fx`, which has no file."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if not name.startswith("tinytensor.") or name.startswith("tinytensor._cext."):
            return None  # a compiled module that is missing should be reported as that
        # Not `first_use`: Python holds its own import lock here, so this must not wait for ours.
        return importlib.import_module("tinytensor.compat").find_module(name)


sys.meta_path.append(_CompatFinder())


class LazyModule(ModuleType):
    """Loads all its names when a program looks them up as in `optim.__dict__["Adam"]`."""

    @property
    def __dict__(self) -> dict[str, Any]:  # type: ignore[override]
        namespace = vars(ModuleType)["__dict__"].__get__(self)
        for name in namespace.get("_lazy_names", tuple)():
            if name not in namespace:
                getattr(self, name)
        return namespace


def offer(
    namespace: dict[str, Any],
    *,
    modules: Collection[str] = (),
    names: Mapping[str, str] = {},
    operators: Any = None,
) -> None:
    """Give the module with this namespace a `__getattr__` and a `__dir__`.

    `modules` are its submodules, `names` says which module has each further name, and `operators`
    is a table from `operators/declare.py`. Any other name is looked for in `compat`.
    """
    package = namespace["__name__"]
    namespace.update(operators or {})
    declared: Callable[[], Iterable[str]] = tuple if operators is None else operators.names

    def listing() -> list[str]:
        return sorted({*namespace, *modules, *names, *declared()})

    def find(name: str) -> Any:
        if name in modules:
            found: Any = first_use(f"{package}.{name}")
        elif name in names:
            found = getattr(first_use(names[name]), name)
        elif operators is not None and operators.offers(name):
            found = operators[name]
        elif name == "__all__" and "__file__" in namespace:  # `import *` loads no submodule
            return [item for item in listing() if item[0] != "_" and item not in modules]
        else:
            found = first_use("tinytensor.compat").find_name(package, name)
        return namespace.setdefault(name, found)

    namespace.update(__getattr__=find, __dir__=listing)
    if names or operators is not None:
        namespace["_lazy_names"] = lambda: [*names, *declared()]
        sys.modules[package].__class__ = LazyModule
