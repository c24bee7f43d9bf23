"""Ways to change how ranks work together."""

from tinytensor._lazy import offer as _offer
from tinytensor.distributed.algorithms.join import Join, Joinable, JoinHook

__all__ = ["Join", "JoinHook", "Joinable"]

_offer(globals(), modules=("ddp_comm_hooks",))
