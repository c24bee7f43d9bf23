"""Architecture optimization: making trained models smaller and faster."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from tinytensor._lazy import offer as _offer

if _TYPE_CHECKING:
    from tinytensor.ao import nn, quantization  # noqa: F401

_offer(globals(), modules=("nn", "quantization"))
