"""Tensors whose dimensions have names, which operators check and pass on."""

from tinytensor.contrib.named._tensor import NamedTensor

NamedTensor.__module__ = __name__  # the name that pickles keep

__all__ = ["NamedTensor"]
