"""The declared operators by name, and the loading of the rarer ones on first use.

The families in this folder load with the library. Those in its subfolders load, a folder at a time,
when one of their names is first used; `_index.py` says which folder has each name.
"""

from __future__ import annotations

import importlib
import pkgutil
import sys
from typing import Any

from tinytensor._cext.dispatch import Method, Operator
from tinytensor._tensor import Tensor
from tinytensor.operators import _index


class Table(dict[str, Operator]):
    """The operators that appear in one place. Iterating gives only those loaded so far."""

    def __init__(self, folders: dict[str, str]) -> None:
        self.folders = {name: folder for folder, names in folders.items() for name in names.split()}

    def __missing__(self, name: str) -> Operator:
        importlib.import_module(f"{__package__}.{self.folders[name]}")
        if name not in self:
            raise KeyError(name)
        return self[name]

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


def attach_method(name: str, operator: Operator) -> None:
    """Make `operator` a method, unless the program put its own there before the folder loaded."""
    if name not in METHODS.folders or isinstance(vars(Tensor).get(name), _Unloaded):
        setattr(Tensor, name, Method(operator))


def load_families(package: str, *, folders: bool = False) -> None:
    """Import each file of a package, and with `folders` its subpackages too."""
    for family in pkgutil.iter_modules(sys.modules[package].__path__):
        if folders or not family.ispkg:
            importlib.import_module(f"{package}.{family.name}")


def load_all() -> None:
    load_families("tinytensor.operators", folders=True)
