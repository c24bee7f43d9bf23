"""The optimizer steps, each built for float32 and for float64."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tinytensor._cext.dtypes import float64
from tinytensor._cext.simd import optimizers, optimizers_double
from tinytensor.devices.cpu.kernels import KERNELS


def _by_dtype(name: str) -> Callable[..., Any]:
    single, double = getattr(optimizers, name), getattr(optimizers_double, name)
    return lambda *arguments: (double if arguments[0].dtype is float64 else single)(*arguments)


for _rule in ("sgd", "adam", "blended_adam", "rmsprop", "adadelta", "adamax", "rprop", "asgd"):
    KERNELS[f"{_rule}_step"] = _by_dtype(f"{_rule}_step")
