"""The declared operators by name, and the loading of the rarer ones on first use.

The families in this folder load with the library. Those in its subfolders load, a folder at a time,
when one of their names is first used; `_index.py` says which folder has each name.
"""

from __future__ import annotations

import importlib
import pkgutil
import sys
import threading
from typing import Any

from tinytensor._cext.dispatch import Method, Operator
from tinytensor._lazy import first_use, undisturbed
from tinytensor._tensor import Tensor
from tinytensor.operators import _index


class Table(dict[str, Operator]):
    """The operators that appear in one place. Iterating gives only those loaded so far."""

    def __init__(self, folders: dict[str, str]) -> None:
        self.folders = {name: folder for folder, names in folders.items() for name in names.split()}
        self.declared: dict[str, Operator] = {}  # also those whose folder is still loading

    def __missing__(self, name: str) -> Operator:
        if name in self.folders:
            first_use(f"{__package__}.{self.folders[name]}")
        return self.declared[name]

    def offers(self, name: str) -> bool:
        return name in self or name in self.folders

    def names(self) -> set[str]:
        return {*self, *self.folders}


FUNCTIONS, NN_FUNCTIONS = Table(_index.FUNCTIONS), Table(_index.NN_FUNCTIONS)
METHODS, PROPERTIES = Table(_index.METHODS), Table({})


class _Unloaded:
    """Holds a method's place on `Tensor` until its folder loads."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, tensor: Tensor | None, owner: type | None = None) -> Any:
        operator: Any = METHODS[self.name]
        return operator.__get__(tensor, owner)


for _name in METHODS.folders:
    setattr(Tensor, _name, _Unloaded(_name))


class _Loading(threading.local):
    """An operator is declared before its gradient, so it is shown once its folder is whole."""

    waiting: list[tuple[Table, str]] | None = None


_loading = _Loading()


def publish(table: Table, name: str, operator: Operator) -> None:
    """Put `operator` in a table, and on `Tensor` if that is the table of methods or properties."""
    if table.declared.setdefault(name, operator) is not operator:
        raise ValueError(f"{name} is declared twice in one place")
    if _loading.waiting is not None:
        _loading.waiting.append((table, name))
        return
    table[name] = operator
    if table is PROPERTIES:
        setattr(Tensor, name, property(operator, doc=operator.__doc__))
    # The program may have put its own method there before the folder loaded.
    elif table is METHODS and (
        name not in METHODS.folders or isinstance(vars(Tensor).get(name), _Unloaded)
    ):
        setattr(Tensor, name, Method(operator))


def _import_files(package: str, folders: bool = False) -> None:
    for family in pkgutil.iter_modules(sys.modules[package].__path__):
        if folders or not family.ispkg:
            importlib.import_module(f"{package}.{family.name}")


def _load_folder(package: str) -> None:
    outer = _loading.waiting
    waiting = _loading.waiting = []
    try:
        _import_files(package)
        _loading.waiting = None
        for table, name in waiting:
            publish(table, name, table.declared[name])
    finally:
        _loading.waiting = outer


def load_families(package: str) -> None:
    """Import each file of this package, or of one of its subfolders."""
    if package == __package__:
        _import_files(package)
    else:
        undisturbed(_load_folder, package)


def load_all() -> None:
    _import_files("tinytensor.operators", folders=True)
