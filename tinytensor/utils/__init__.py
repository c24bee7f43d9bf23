"""Tools around a model. Each package here loads on first use."""

import importlib
from types import ModuleType

_PARTS = ("data", "dlpack", "hooks")


def __getattr__(name: str) -> ModuleType:
    if name not in _PARTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_PARTS})
