"""Layers that take and give quantized tensors. `convert` puts them in a model."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from tinytensor._lazy import offer as _offer
from tinytensor.ao.nn.quantized import modules as modules
from tinytensor.ao.nn.quantized.modules import *  # noqa: F403

if _TYPE_CHECKING:
    from tinytensor.ao.nn.quantized import dynamic, functional  # noqa: F401

_offer(globals(), modules=("dynamic", "functional", "modules"))
