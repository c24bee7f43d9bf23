"""Float layers that fake-quantize their weight on every call. `prepare_qat` puts them in."""

from __future__ import annotations

import inspect
from typing import Any, ClassVar

from tinytensor import nn
from tinytensor._tensor import Tensor
from tinytensor.ao.nn.quantized.modules.utils import _float_layer
from tinytensor.nn import functional as F
from tinytensor.nn.modules.utils import _Size

__all__ = ["Conv1d", "Conv2d", "Conv3d", "Linear"]


def _like(layer: Any, make: Any, **given: Any) -> Any:
    """A layer of the class `make`, with the settings and the very parameters of `layer`."""
    names = inspect.signature(make).parameters.keys() - {"bias", "qconfig"}
    settings = {name: getattr(layer, name) for name in names if hasattr(layer, name)}
    twin = make(**settings, **given, bias=layer.bias is not None)
    twin.weight, twin.bias = layer.weight, layer.bias
    return twin.to(layer.weight.device)


class _FakeQuantized(nn.Module):
    """Comes before a float layer among the bases."""

    _float_class: ClassVar[Any]
    _rectified: ClassVar[bool] = False

    def _configure(self, qconfig: Any) -> None:
        if qconfig is None:
            raise AssertionError(f"{type(self).__name__}: needs a qconfig, to quantize its weight")
        self.qconfig = qconfig
        self.weight_fake_quant = qconfig.weight().to(self.weight.device)

    def _multiply(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        raise NotImplementedError

    def _before_activation(self, input: Tensor) -> Tensor:
        return self._multiply(input, self.weight_fake_quant(self.weight), self.bias)

    def forward(self, input: Tensor) -> Tensor:
        result = self._before_activation(input)
        return result.relu() if self._rectified else result

    @classmethod
    def from_float(cls, mod: Any, use_precomputed_fake_quant: bool = False) -> Any:
        """From a float layer that has a qconfig. The two share their parameters."""
        return _like(_float_layer(mod), cls, qconfig=getattr(mod, "qconfig", None))

    def to_float(self) -> nn.Module:
        """A plain float layer with the same parameters."""
        return _like(self, self._float_class)


class Linear(_FakeQuantized, nn.Linear):
    """`nn.Linear` with a fake-quantized weight."""

    _float_class = nn.Linear

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        qconfig: Any = None,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        nn.Linear.__init__(self, in_features, out_features, bias, device, dtype)
        self._configure(qconfig)

    def _multiply(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        return F.linear(input, weight, bias)


class _ConvNd(_FakeQuantized):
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
        qconfig: Any = None,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        sizes = in_channels, out_channels, kernel_size, stride, padding, dilation
        self._float_class.__init__(self, *sizes, groups, bias, padding_mode, device, dtype)
        self._configure(qconfig)

    def _multiply(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        return self._conv_forward(input, weight, bias)


class Conv1d(_ConvNd, nn.Conv1d):
    """`nn.Conv1d` with a fake-quantized weight."""

    _float_class = nn.Conv1d


class Conv2d(_ConvNd, nn.Conv2d):
    """`nn.Conv2d` with a fake-quantized weight."""

    _float_class = nn.Conv2d


class Conv3d(_ConvNd, nn.Conv3d):
    """`nn.Conv3d` with a fake-quantized weight."""

    _float_class = nn.Conv3d
