"""The layers and losses as plain functions. Each is declared in `operators/` with the form `NN`."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from tinytensor._lazy import offer as _offer
from tinytensor.operators.declare import NN_FUNCTIONS as _NN_FUNCTIONS

if _TYPE_CHECKING:
    from tinytensor._stubs.functional import *  # noqa: F403

_offer(globals(), operators=_NN_FUNCTIONS)
