"""Offers DistributedDataParallel, which is written in `tinytensor.distributed`, a layer above."""

from typing import TYPE_CHECKING

from tinytensor._lazy import offer as _offer

if TYPE_CHECKING:
    from tinytensor.distributed._data_parallel import DistributedDataParallel

__all__ = ["DistributedDataParallel"]

_offer(globals(), names={"DistributedDataParallel": "tinytensor.distributed._data_parallel"})
