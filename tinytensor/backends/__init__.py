"""Switches for the libraries that devices use."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from tinytensor._lazy import offer as _offer

if _TYPE_CHECKING:
    from tinytensor.backends import cuda, quantized  # noqa: F401

_offer(globals(), modules=("cuda", "quantized"))
