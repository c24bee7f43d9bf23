"""The module from which some programs import the names of `distributed`."""

from tinytensor._lazy import offer as _offer
from tinytensor.distributed import *  # noqa: F403
from tinytensor.distributed import __all__ as __all__
from tinytensor.distributed import _groups


def _get_default_group() -> _groups.ProcessGroup:
    return _groups.resolve("_get_default_group", None)


_offer(globals())
