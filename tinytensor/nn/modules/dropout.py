"""Dropout."""

from __future__ import annotations

from tinytensor._tensor import Tensor
from tinytensor.nn import functional as F
from tinytensor.nn.modules.module import Module

__all__ = ["Dropout"]


class _DropoutNd(Module):
    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        super().__init__()
        if not 0 <= p <= 1:
            raise ValueError(f"{self._get_name()}: p must be from 0 to 1, got {p}")
        self.p, self.inplace = p, inplace

    def extra_repr(self) -> str:
        return self._settings("p", "inplace")


class Dropout(_DropoutNd):
    """In training, zeroes each element with probability `p` and divides the rest by `1 - p`."""

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout(input, self.p, self.training, self.inplace)
