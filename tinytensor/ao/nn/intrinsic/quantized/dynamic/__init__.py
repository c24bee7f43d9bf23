"""Dynamically quantized layers that end in a ReLU."""

from tinytensor.ao.nn.intrinsic import quantized as _static
from tinytensor.ao.nn.quantized import dynamic as _dynamic

__all__ = ["LinearReLU"]


class LinearReLU(_dynamic.Linear, _static.LinearReLU):
    """A dynamic `Linear` and a ReLU."""
