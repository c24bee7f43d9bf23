"""Layers, losses and the Module class that holds their state."""

from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any

from tinytensor._lazy import offer as _offer
from tinytensor.nn import functional as functional
from tinytensor.nn import init as init
from tinytensor.nn import utils as utils
from tinytensor.nn.modules import *  # noqa: F403
from tinytensor.nn.parameter import Buffer as Buffer
from tinytensor.nn.parameter import Parameter as Parameter
from tinytensor.nn.parameter import UninitializedBuffer as UninitializedBuffer
from tinytensor.nn.parameter import UninitializedParameter as UninitializedParameter

if _TYPE_CHECKING:
    from tinytensor.nn import attention as attention
    from tinytensor.nn import grad as grad
    from tinytensor.nn import parallel as parallel
    from tinytensor.nn.parallel import DataParallel as DataParallel


def factory_kwargs(kwargs: dict[str, _Any] | None) -> dict[str, _Any]:
    """A layer's device, dtype and memory format, with any nested "factory_kwargs" merged in."""
    merged = dict(kwargs or {})
    nested = merged.pop("factory_kwargs", {})
    if unfit := (merged.keys() - {"device", "dtype", "memory_format"}) | (merged.keys() & nested):
        raise TypeError(f"factory_kwargs: unknown or repeated: {', '.join(sorted(unfit))}")
    return {**nested, **merged}


_offer(
    globals(),
    modules=("_reduction", "attention", "common_types", "grad", "parallel"),
    names={"DataParallel": "tinytensor.nn.parallel"},
)
