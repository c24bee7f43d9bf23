"""Quantized layers that end in a ReLU. It costs nothing: codes stop at the zero point."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import tinytensor
from tinytensor._lazy import offer as _offer
from tinytensor.ao.nn import quantized as _quantized

if TYPE_CHECKING:
    from tinytensor.ao.nn.intrinsic.quantized import dynamic  # noqa: F401

__all__ = ["BNReLU2d", "BNReLU3d", "ConvReLU1d", "ConvReLU2d", "ConvReLU3d", "LinearReLU"]


class LinearReLU(_quantized.Linear):
    """A quantized `Linear` and a ReLU."""

    _rectified = True

    def __init__(
        self, in_features: int, out_features: int, bias: bool = True, dtype: Any = tinytensor.qint8
    ) -> None:
        super().__init__(in_features, out_features, bias, dtype)


class ConvReLU1d(_quantized.Conv1d):
    """A quantized `Conv1d` and a ReLU."""

    _rectified = True


class ConvReLU2d(_quantized.Conv2d):
    """A quantized `Conv2d` and a ReLU."""

    _rectified = True


class ConvReLU3d(_quantized.Conv3d):
    """A quantized `Conv3d` and a ReLU."""

    _rectified = True


class BNReLU2d(_quantized.BatchNorm2d):
    """A quantized `BatchNorm2d` and a ReLU."""

    _rectified = True


class BNReLU3d(_quantized.BatchNorm3d):
    """A quantized `BatchNorm3d` and a ReLU."""

    _rectified = True


_offer(globals(), modules=("dynamic",))
