"""Making a module without spending time on its initial values."""

from __future__ import annotations

import inspect
from typing import Any

from tinytensor.nn.modules.module import Module


def skip_init(module_cls: type[Module], *args: Any, **kwargs: Any) -> Any:
    """`module_cls(*args, **kwargs)` with uninitialised tensors. The class must take `device`."""
    if (
        not issubclass(module_cls, Module)
        or "device" not in inspect.signature(module_cls).parameters
    ):
        raise RuntimeError(f"skip_init: needs a Module that takes 'device', got {module_cls}")
    device = kwargs.pop("device", "cpu")
    return module_cls(*args, **kwargs, device="meta").to_empty(device=device)
