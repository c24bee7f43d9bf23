"""Collectives that gradients flow through."""

from tinytensor._lazy import offer as _offer
from tinytensor.distributed.nn.functional import *  # noqa: F403
from tinytensor.distributed.nn.functional import __all__ as __all__

_offer(globals())
