"""Layers that are fused, that train with fake quantization, or that compute in integers."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from tinytensor._lazy import offer as _offer

if _TYPE_CHECKING:
    from tinytensor.ao.nn import intrinsic, qat, quantized  # noqa: F401

_offer(globals(), modules=("intrinsic", "qat", "quantized"))
