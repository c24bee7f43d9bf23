"""Layers that replace each window of an image with one value, and that undo it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from tinytensor._tensor import Tensor
from tinytensor.nn import functional as F
from tinytensor.nn.modules.module import Module
from tinytensor.nn.modules.utils import _ntuple, _single, _Size

__all__ = [
    "AdaptiveAvgPool1d", "AdaptiveAvgPool2d", "AdaptiveAvgPool3d", "AdaptiveMaxPool1d",
    "AdaptiveMaxPool2d", "AdaptiveMaxPool3d", "AvgPool1d", "AvgPool2d", "AvgPool3d",
    "FractionalMaxPool2d", "FractionalMaxPool3d", "LPPool1d", "LPPool2d", "LPPool3d", "MaxPool1d",
    "MaxPool2d", "MaxPool3d", "MaxUnpool1d", "MaxUnpool2d", "MaxUnpool3d",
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


class _AdaptiveMaxPoolNd(Module):
    _rank: ClassVar[int]

    def __init__(
        self, output_size: int | Sequence[int | None] | None, return_indices: bool = False
    ) -> None:
        super().__init__()
        self.output_size, self.return_indices = output_size, return_indices

    def forward(self, input: Tensor) -> Any:
        pool = getattr(F, f"adaptive_max_pool{self._rank}d")
        return pool(input, self.output_size, self.return_indices)

    def extra_repr(self) -> str:
        return self._settings("output_size")


class AdaptiveMaxPool1d(_AdaptiveMaxPoolNd):
    """Takes maxima that bring the last dimension to `output_size`."""

    _rank = 1


class AdaptiveMaxPool2d(_AdaptiveMaxPoolNd):
    """Takes maxima that bring the last two dimensions to `output_size`."""

    _rank = 2


class AdaptiveMaxPool3d(_AdaptiveMaxPoolNd):
    """Takes maxima that bring the last three dimensions to `output_size`."""

    _rank = 3


class _FractionalMaxPoolNd(Module):
    _rank: ClassVar[int]

    def __init__(
        self,
        kernel_size: _Size,
        output_size: _Size | None = None,
        output_ratio: float | Sequence[float] | None = None,
        return_indices: bool = False,
        _random_samples: Tensor | None = None,
    ) -> None:
        super().__init__()
        name, each = self._get_name(), _ntuple(self._rank)
        self.kernel_size, self.return_indices = each(kernel_size), return_indices
        self.output_size = None if output_size is None else each(output_size)
        self.output_ratio = None if output_ratio is None else each(output_ratio)
        self.register_buffer("_random_samples", _random_samples)
        if (output_size is None) == (output_ratio is None):
            raise ValueError(f"{name}: give either output_size or output_ratio")
        if not all(0 < ratio < 1 for ratio in self.output_ratio or ()):
            raise ValueError(f"{name}: output_ratio must lie between 0 and 1, got {output_ratio}")
        if min(self.kernel_size) < 1:
            raise ValueError(f"{name}: kernel_size must be positive, got {kernel_size}")

    def forward(self, input: Tensor) -> Any:
        sizes = (self.kernel_size, self.output_size, self.output_ratio)
        pool = getattr(F, f"fractional_max_pool{self._rank}d")
        return pool(input, *sizes, self.return_indices, self._random_samples)


class FractionalMaxPool2d(_FractionalMaxPoolNd):
    """The maxima of windows at random steps in the last two dimensions."""

    _rank = 2


class FractionalMaxPool3d(_FractionalMaxPoolNd):
    """The maxima of windows at random steps in the last three dimensions."""

    _rank = 3


class _LPPoolNd(Module):
    _rank: ClassVar[int]

    def __init__(
        self,
        norm_type: float,
        kernel_size: _Size,
        stride: _Size | None = None,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__()
        self.norm_type, self.kernel_size = norm_type, kernel_size
        self.stride, self.ceil_mode = stride, ceil_mode

    def forward(self, input: Tensor) -> Tensor:
        pool = getattr(F, f"lp_pool{self._rank}d")
        return pool(input, float(self.norm_type), self.kernel_size, self.stride, self.ceil_mode)

    def extra_repr(self) -> str:
        return self._settings("norm_type", "kernel_size", "stride", "ceil_mode")


class LPPool1d(_LPPoolNd):
    """The root of a sum of powers over each window in the last dimension."""

    _rank = 1


class LPPool2d(_LPPoolNd):
    """The root of a sum of powers over each window in the last two dimensions."""

    _rank = 2


class LPPool3d(_LPPoolNd):
    """The root of a sum of powers over each window in the last three dimensions."""

    _rank = 3


class _MaxUnpoolNd(Module):
    _rank: ClassVar[int]

    def __init__(self, kernel_size: _Size, stride: _Size | None = None, padding: _Size = 0) -> None:
        super().__init__()
        window = (kernel_size, kernel_size if stride is None else stride, padding)
        self.kernel_size, self.stride, self.padding = map(_ntuple(self._rank), window)

    def forward(
        self, input: Tensor, indices: Tensor, output_size: Sequence[int] | None = None
    ) -> Tensor:
        unpool = getattr(F, f"max_unpool{self._rank}d")
        return unpool(input, indices, self.kernel_size, self.stride, self.padding, output_size)

    def extra_repr(self) -> str:
        return self._settings("kernel_size", "stride", "padding")


class MaxUnpool1d(_MaxUnpoolNd):
    """Puts each value back where MaxPool1d found it, with zeros in between."""

    _rank = 1


class MaxUnpool2d(_MaxUnpoolNd):
    """Puts each value back where MaxPool2d found it, with zeros in between."""

    _rank = 2


class MaxUnpool3d(_MaxUnpoolNd):
    """Puts each value back where MaxPool3d found it, with zeros in between."""

    _rank = 3
