"""Lets a package offer names that it imports only when they are first used."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any


def _compat() -> Any:
    return importlib.import_module("tinytensor.compat")


class _CompatFinder:
    """Python's last resort for a module such as `tinytensor.fx`, which has no file."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        return _compat().find_module(name) if name.startswith("tinytensor.") else None


sys.meta_path.append(_CompatFinder())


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
            found: Any = importlib.import_module(f"{package}.{name}")
        elif name in names:
            found = getattr(importlib.import_module(names[name]), name)
        elif operators is not None and operators.offers(name):
            found = operators[name]
        elif (
            name == "__all__" and "__file__" in namespace
        ):  # `import *` leaves the submodules unloaded
            return [item for item in listing() if item[0] != "_" and item not in modules]
        else:
            found = _compat().find_name(package, name)
        return namespace.setdefault(name, found)

    namespace.update(__getattr__=find, __dir__=listing)
