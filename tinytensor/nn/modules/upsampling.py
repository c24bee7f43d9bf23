"""Layers that resize signals, images and volumes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.nn import functional as F
from tinytensor.nn.modules.module import Module
from tinytensor.nn.modules.utils import _Size

__all__ = ["Upsample", "UpsamplingBilinear2d", "UpsamplingNearest2d"]

_Factor = float | Sequence[float]


class Upsample(Module):
    """`nn.functional.interpolate` as a layer."""

    recompute_scale_factor: bool | None = None  # older pickles lack it

    def __init__(
        self,
        size: _Size | None = None,
        scale_factor: _Factor | None = None,
        mode: str = "nearest",
        align_corners: bool | None = None,
        recompute_scale_factor: bool | None = None,
    ) -> None:
        super().__init__()
        self.name, self.size, self.mode = type(self).__name__, size, mode
        self.align_corners, self.recompute_scale_factor = align_corners, recompute_scale_factor
        self.scale_factor: Any = None
        if isinstance(scale_factor, Sequence):
            self.scale_factor = tuple(map(float, scale_factor))
        elif scale_factor:
            self.scale_factor = float(scale_factor)

    def forward(self, input: Tensor) -> Tensor:
        options = (self.mode, self.align_corners, self.recompute_scale_factor)
        return F.interpolate(input, self.size, self.scale_factor, *options)

    def extra_repr(self) -> str:
        given = "size" if self.scale_factor is None else "scale_factor"
        return f"{self._settings(given)}, mode={self.mode!r}"


class UpsamplingNearest2d(Upsample):
    """Resizes images by repeating pixels."""

    def __init__(self, size: _Size | None = None, scale_factor: _Factor | None = None) -> None:
        super().__init__(size, scale_factor)


class UpsamplingBilinear2d(Upsample):
    """Resizes images bilinearly, with the corners aligned."""

    def __init__(self, size: _Size | None = None, scale_factor: _Factor | None = None) -> None:
        super().__init__(size, scale_factor, "bilinear", True)
