"""Functions for `DistributedDataParallel.register_comm_hook`."""

from tinytensor._lazy import offer as _offer
from tinytensor.distributed.algorithms.ddp_comm_hooks import default_hooks

__all__ = ["default_hooks"]

_offer(globals())
