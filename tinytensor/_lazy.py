"""Lets a package offer names that it imports only when they are first used."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any


def offer(
    namespace: dict[str, Any],
    *,
    modules: Collection[str] = (),
    names: Mapping[str, str] = {},
    operators: Any = None,
) -> None:
    """Give the module with this namespace a `__getattr__` and a `__dir__`.

    `modules` are its submodules, `names` says which module has each further name, and `operators`
    is a table from `operators/declare.py`.
    """
    package = namespace["__name__"]
    namespace.update(operators or {})
    declared: Callable[[], Iterable[str]] = tuple if operators is None else operators.names

    def listing() -> list[str]:
        return sorted({*namespace, *modules, *names, *declared()})

    def find(name: str) -> Any:
        if name in modules:
            found: Any = importlib.import_module(f"{package}.{name}")
        elif name in names:
            found = getattr(importlib.import_module(names[name]), name)
        elif operators is not None and operators.offers(name):
            found = operators[name]
        elif name == "__all__":  # `import *` leaves the submodules unloaded
            return [item for item in listing() if item[0] != "_" and item not in modules]
        else:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return namespace.setdefault(name, found)

    namespace.update(__getattr__=find, __dir__=listing)
