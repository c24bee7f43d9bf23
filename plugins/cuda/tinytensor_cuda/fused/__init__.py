"""Kernels for fused operators. Every file here is loaded by the first fused operator that runs."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Callable
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])

_KERNELS: dict[str, Callable[..., Any]] = {}


def offered(function: _Function) -> _Function:
    """Offer `function` for the fused operator of the same name."""
    _KERNELS[function.__name__] = function
    return function


def load_kernels() -> dict[str, Callable[..., Any]]:
    for family in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{family.name}")
    return _KERNELS
