"""Wrappers that spread a model's work over devices."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from tinytensor._lazy import offer as _offer
from tinytensor.nn.parallel.data_parallel import DataParallel, data_parallel

if _TYPE_CHECKING:
    from tinytensor.nn.parallel.distributed import DistributedDataParallel

__all__ = ["DataParallel", "DistributedDataParallel", "data_parallel"]


_offer(
    globals(),
    modules=("distributed",),
    names={"DistributedDataParallel": "tinytensor.nn.parallel.distributed"},
)
