"""Layers that add borders. `padding` is one amount, or (left, right, top, bottom, front, back)."""

from __future__ import annotations

from typing import ClassVar

from tinytensor._tensor import Tensor
from tinytensor.nn import functional as F
from tinytensor.nn.modules.module import Module
from tinytensor.nn.modules.utils import _ntuple, _Size

__all__ = [
    "CircularPad1d", "CircularPad2d", "CircularPad3d", "ConstantPad1d", "ConstantPad2d",
    "ConstantPad3d", "ReflectionPad1d", "ReflectionPad2d", "ReflectionPad3d", "ReplicationPad1d",
    "ReplicationPad2d", "ReplicationPad3d", "ZeroPad1d", "ZeroPad2d", "ZeroPad3d",
]  # fmt: skip


class _PadNd(Module):
    _rank: ClassVar[int]
    _mode: ClassVar[str]

    def __init__(self, padding: _Size) -> None:
        super().__init__()
        self.padding = _ntuple(2 * self._rank)(padding)

    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, self._mode)

    def extra_repr(self) -> str:
        return str(self.padding)


class _ReflectionPadNd(_PadNd):
    _mode = "reflect"


class _ReplicationPadNd(_PadNd):
    _mode = "replicate"


class _CircularPadNd(_PadNd):
    _mode = "circular"

    def forward(self, input: Tensor) -> Tensor:
        if input.dim() - self._rank not in (1, 2):
            raise ValueError(
                f"{self._get_name()}: needs {self._rank + 1} or {self._rank + 2} dimensions, got "
                f"shape {tuple(input.shape)}"
            )
        return super().forward(input)


class _ConstantPadNd(_PadNd):
    def __init__(self, padding: _Size, value: float) -> None:
        super().__init__(padding)
        self.value = value

    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, "constant", self.value)

    def extra_repr(self) -> str:
        return self._settings("padding", "value")


class _ZeroPadNd(_ConstantPadNd):
    def __init__(self, padding: _Size) -> None:
        super().__init__(padding, 0.0)

    def extra_repr(self) -> str:
        return str(self.padding)


class ReflectionPad1d(_ReflectionPadNd):
    """Pads the last dimension with a mirror image that leaves out the edge."""

    _rank = 1


class ReflectionPad2d(_ReflectionPadNd):
    """Pads the last two dimensions with a mirror image that leaves out the edge."""

    _rank = 2


class ReflectionPad3d(_ReflectionPadNd):
    """Pads the last three dimensions with a mirror image that leaves out the edge."""

    _rank = 3


class ReplicationPad1d(_ReplicationPadNd):
    """Pads the last dimension by repeating the edge."""

    _rank = 1


class ReplicationPad2d(_ReplicationPadNd):
    """Pads the last two dimensions by repeating the edge."""

    _rank = 2


class ReplicationPad3d(_ReplicationPadNd):
    """Pads the last three dimensions by repeating the edge."""

    _rank = 3


class CircularPad1d(_CircularPadNd):
    """Pads the last dimension with what lies at the other end."""

    _rank = 1


class CircularPad2d(_CircularPadNd):
    """Pads the last two dimensions with what lies at the other end."""

    _rank = 2


class CircularPad3d(_CircularPadNd):
    """Pads the last three dimensions with what lies at the other end."""

    _rank = 3


class ConstantPad1d(_ConstantPadNd):
    """Pads the last dimension with `value`."""

    _rank = 1


class ConstantPad2d(_ConstantPadNd):
    """Pads the last two dimensions with `value`."""

    _rank = 2


class ConstantPad3d(_ConstantPadNd):
    """Pads the last three dimensions with `value`."""

    _rank = 3


class ZeroPad1d(_ZeroPadNd, ConstantPad1d):
    """Pads the last dimension with zeros."""


class ZeroPad2d(_ZeroPadNd, ConstantPad2d):
    """Pads the last two dimensions with zeros."""


class ZeroPad3d(_ZeroPadNd, ConstantPad3d):
    """Pads the last three dimensions with zeros."""
