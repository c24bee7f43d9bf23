"""Layers with quantized weights that take and give floats. `quantize_dynamic` puts them in."""

from tinytensor._lazy import offer as _offer
from tinytensor.ao.nn.quantized.dynamic import modules as modules
from tinytensor.ao.nn.quantized.dynamic.modules import *  # noqa: F403

_offer(globals(), modules=("modules",))
