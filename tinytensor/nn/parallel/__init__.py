"""Wrappers that spread a model's work over devices."""

from tinytensor._lazy import offer as _offer
from tinytensor.nn.parallel.data_parallel import DataParallel, data_parallel

__all__ = ["DataParallel", "data_parallel"]


_offer(globals())
