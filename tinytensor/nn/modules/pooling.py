"""Layers that replace each window of an image with its maximum or its mean."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.nn import functional as F
from tinytensor.nn.modules.module import Module
from tinytensor.nn.modules.utils import _single, _Size

__all__ = [
    "AdaptiveAvgPool1d", "AdaptiveAvgPool2d", "AdaptiveAvgPool3d", "AvgPool1d", "AvgPool2d",
    "AvgPool3d", "MaxPool1d", "MaxPool2d", "MaxPool3d",
]  # fmt: skip


class _MaxPoolNd(Module):
    def __init__(
        self,
        kernel_size: _Size,
        stride: _Size | None = None,
        padding: _Size = 0,
        dilation: _Size = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__()
        self.kernel_size, self.stride = kernel_size, kernel_size if stride is None else stride
        self.padding, self.dilation = padding, dilation
        self.return_indices, self.ceil_mode = return_indices, ceil_mode

    def _pool(self, function: Callable[..., Any], input: Tensor) -> Any:
        window = (self.kernel_size, self.stride, self.padding, self.dilation)
        return function(input, *window, self.ceil_mode, self.return_indices)

    def extra_repr(self) -> str:
        return self._settings("kernel_size", "stride", "padding", "dilation", "ceil_mode")


class MaxPool1d(_MaxPoolNd):
    """The maximum of each window along the last dimension. `stride` defaults to the window."""

    def forward(self, input: Tensor) -> Any:
        return self._pool(F.max_pool1d, input)


class MaxPool2d(_MaxPoolNd):
    """The maximum of each window in the last two dimensions. `stride` defaults to the window."""

    def forward(self, input: Tensor) -> Any:
        return self._pool(F.max_pool2d, input)


class MaxPool3d(_MaxPoolNd):
    """The maximum of each window in the last three dimensions. `stride` defaults to the window."""

    def forward(self, input: Tensor) -> Any:
        return self._pool(F.max_pool3d, input)


class _AvgPoolNd(Module):
    def __init__(
        self,
        kernel_size: _Size,
        stride: _Size | None = None,
        padding: _Size = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> None:
        super().__init__()
        self.kernel_size, self.stride = kernel_size, kernel_size if stride is None else stride
        self.padding, self.ceil_mode = padding, ceil_mode
        self.count_include_pad, self.divisor_override = count_include_pad, divisor_override

    def _pool(self, function: Callable[..., Tensor], input: Tensor, *divisor: Any) -> Tensor:
        window = (self.kernel_size, self.stride, self.padding)
        return function(input, *window, self.ceil_mode, self.count_include_pad, *divisor)

    def extra_repr(self) -> str:
        return self._settings("kernel_size", "stride", "padding")


class AvgPool1d(_AvgPoolNd):
    """The mean of each window along the last dimension. `stride` defaults to the window."""

    def __init__(
        self,
        kernel_size: _Size,
        stride: _Size | None = None,
        padding: _Size = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
    ) -> None:
        step = None if stride is None else _single(stride)
        super().__init__(_single(kernel_size), step, _single(padding), ceil_mode, count_include_pad)

    def forward(self, input: Tensor) -> Tensor:
        return self._pool(F.avg_pool1d, input)


class AvgPool2d(_AvgPoolNd):
    """The mean of each window in the last two dimensions. `stride` defaults to the window."""

    def forward(self, input: Tensor) -> Tensor:
        return self._pool(F.avg_pool2d, input, self.divisor_override)


class AvgPool3d(_AvgPoolNd):
    """The mean of each window in the last three dimensions. `stride` defaults to the window."""

    def forward(self, input: Tensor) -> Tensor:
        return self._pool(F.avg_pool3d, input, self.divisor_override)


class _AdaptiveAvgPoolNd(Module):
    def __init__(self, output_size: int | Sequence[int | None] | None) -> None:
        super().__init__()
        self.output_size: Any = output_size

    def extra_repr(self) -> str:
        return self._settings("output_size")


class AdaptiveAvgPool1d(_AdaptiveAvgPoolNd):
    """Averages the last dimension down to `output_size`, whatever its length."""

    def forward(self, input: Tensor) -> Tensor:
        return F.adaptive_avg_pool1d(input, self.output_size)


class AdaptiveAvgPool2d(_AdaptiveAvgPoolNd):
    """Averages the last two dimensions down to `output_size`, in which None keeps a size."""

    def forward(self, input: Tensor) -> Tensor:
        return F.adaptive_avg_pool2d(input, self.output_size)


class AdaptiveAvgPool3d(_AdaptiveAvgPoolNd):
    """Averages the last three dimensions down to `output_size`, in which None keeps a size."""

    def forward(self, input: Tensor) -> Tensor:
        return F.adaptive_avg_pool3d(input, self.output_size)
