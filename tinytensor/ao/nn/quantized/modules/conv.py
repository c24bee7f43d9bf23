"""Quantized convolutions. They work, and leave their results, with the channels last."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

import tinytensor
from tinytensor import nn
from tinytensor._tensor import Tensor
from tinytensor.ao.nn.quantized.modules.utils import (
    _blank_weight,
    _check_shape,
    _converted_weights,
    _float_layer,
    _observed_grid,
    _Scaled,
    _weight_observer,
)
from tinytensor.nn.modules.utils import _Size
from tinytensor.operators.quantized.layers import Weights, quantized_conv

__all__ = ["Conv1d", "Conv2d", "Conv3d", "ConvTranspose1d", "ConvTranspose2d", "ConvTranspose3d"]

_SETTINGS = (
    "in_channels", "out_channels", "kernel_size", "stride", "padding", "dilation", "groups",
    "padding_mode",
)  # fmt: skip


class _ConvNd(_Scaled):
    _keys = ("weight", "bias", "scale", "zero_point")
    _float_class: ClassVar[Any]
    _rectified: ClassVar[bool] = False

    def _set_up(self, device: Any, dtype: Any, *settings: Any) -> None:
        """A float layer without memory checks the settings and puts them in normal form."""
        super().__init__()
        model = self._float_class(*settings, device="meta", dtype=dtype)
        for name in (*_SETTINGS, "transposed", "output_padding"):
            setattr(self, name, getattr(model, name))
        self._margins = model._reversed_padding_repeated_twice
        self._shape = tuple(model.weight.shape)
        bias = None if model.bias is None else tinytensor.zeros(self.out_channels, device=device)
        self.set_weight_bias(_blank_weight(self._shape, tinytensor.qint8, device), bias)

    def set_weight_bias(self, w: Tensor, b: Tensor | None) -> None:
        """Replace both. The weight is quantized per tensor, or per channel along axis 0."""
        _check_shape(w, self._shape)
        self._weights = Weights(w, b, self.groups, self.transposed)

    def _weight_bias(self) -> tuple[Tensor, Tensor | None]:
        return self._weights.unpack()

    def weight(self) -> Tensor:
        """A copy of the weight."""
        return self._weight_bias()[0]

    def bias(self) -> Tensor | None:
        """The bias, in float32."""
        return self._weights.bias

    def _entries(self) -> tuple[Any, ...]:
        return *self._weight_bias(), *super()._entries()

    def _restore(self, *entries: Any) -> None:
        scale, zero_point = float(entries[2]), int(entries[3])
        self.set_weight_bias(*entries[:2])
        super()._restore(scale, zero_point)

    def _move(self, move: Callable[[Any], Any]) -> None:
        self.set_weight_bias(*map(move, self._weight_bias()))

    def forward(self, input: Tensor) -> Tensor:
        padding = self.padding
        if self.padding_mode != "zeros":
            input, padding = nn.functional.pad(input, self._margins, self.padding_mode), (0,)
        return quantized_conv(
            input, self._weights, self.stride, padding, self.dilation, self.output_padding,
            self.scale, self.zero_point, self._rectified,
        )  # fmt: skip

    @classmethod
    def from_float(cls, mod: Any, use_precomputed_fake_quant: bool = False) -> Any:
        """From a float layer that `prepare` or `prepare_qat` has given an observer."""
        source = _float_layer(mod)
        names = (*_SETTINGS, "output_padding") if source.transposed else _SETTINGS
        if source.transposed and "channel" in str(_weight_observer(mod).qscheme):
            raise AssertionError(
                f"{cls.__name__}: its weight cannot be quantized per channel; give the layer "
                "default_qconfig"
            )
        layer: Any = cls(**{name: getattr(source, name) for name in names})
        layer.set_weight_bias(*_converted_weights(mod, use_precomputed_fake_quant))
        layer.scale, layer.zero_point = _observed_grid(mod)
        return layer

    def extra_repr(self) -> str:
        zeros, ones = (0,) * len(self.kernel_size), (1,) * len(self.kernel_size)
        settings = self._settings(
            "kernel_size", "stride", "scale", "zero_point",
            padding=zeros, dilation=ones, output_padding=zeros, groups=1,
        )  # fmt: skip
        ending = ", bias=False" if self.bias() is None else ""
        return f"{self.in_channels}, {self.out_channels}, {settings}{ending}"


class _ConvLayer(_ConvNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: _Size,
        stride: _Size = 1,
        padding: _Size | str = 0,
        dilation: _Size = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        sizes = in_channels, out_channels, kernel_size, stride, padding, dilation
        self._set_up(device, dtype, *sizes, groups, bias, padding_mode)


class Conv1d(_ConvLayer):
    """`nn.Conv1d` from and to quantized tensors, with a qint8 weight."""

    _float_class = nn.Conv1d


class Conv2d(_ConvLayer):
    """`nn.Conv2d` from and to quantized tensors, with a qint8 weight."""

    _float_class = nn.Conv2d


class Conv3d(_ConvLayer):
    """`nn.Conv3d` from and to quantized tensors, with a qint8 weight."""

    _float_class = nn.Conv3d


class _ConvTransposeNd(_ConvNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: _Size,
        stride: _Size = 1,
        padding: _Size = 0,
        output_padding: _Size = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: _Size = 1,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        sizes = in_channels, out_channels, kernel_size, stride, padding, output_padding
        self._set_up(device, dtype, *sizes, groups, bias, dilation, padding_mode)


class ConvTranspose1d(_ConvTransposeNd):
    """`nn.ConvTranspose1d` from and to quantized tensors, with one scale for its weight."""

    _float_class = nn.ConvTranspose1d


class ConvTranspose2d(_ConvTransposeNd):
    """`nn.ConvTranspose2d` from and to quantized tensors, with one scale for its weight."""

    _float_class = nn.ConvTranspose2d


class ConvTranspose3d(_ConvTransposeNd):
    """`nn.ConvTranspose3d` from and to quantized tensors, with one scale for its weight."""

    _float_class = nn.ConvTranspose3d
