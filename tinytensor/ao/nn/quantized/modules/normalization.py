"""Quantized normalisation layers. Each computes in float32, and rounds to a grid of its own."""

from __future__ import annotations

import warnings
from typing import Any, ClassVar

from tinytensor import nn
from tinytensor._tensor import Tensor
from tinytensor.ao.nn.quantized.modules.activation import _Requantizing
from tinytensor.ao.nn.quantized.modules.utils import _float_layer, _observed_grid
from tinytensor.nn import functional as F
from tinytensor.nn.modules.batchnorm import _BatchNorm as _FloatBatchNorm
from tinytensor.nn.modules.instancenorm import _InstanceNorm as _FloatInstanceNorm

__all__ = [
    "BatchNorm2d", "BatchNorm3d", "GroupNorm", "InstanceNorm1d", "InstanceNorm2d",
    "InstanceNorm3d", "LayerNorm",
]  # fmt: skip

_STATISTICS = ("running_mean", "running_var")


class LayerNorm(_Requantizing, nn.LayerNorm):
    """`nn.LayerNorm` of a quantized tensor, with the given float weight and bias."""

    _copied = ("normalized_shape", "weight", "bias", "eps", "elementwise_affine")

    def __init__(
        self,
        normalized_shape: Any,
        weight: Any,
        bias: Any,
        scale: float,
        zero_point: int,
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(normalized_shape, eps, elementwise_affine, device=device, dtype=dtype)
        self.weight, self.bias = weight, bias
        self._set_grid(scale, zero_point, device)


class GroupNorm(_Requantizing, nn.GroupNorm):
    """`nn.GroupNorm` of a quantized tensor, with the given float weight and bias."""

    _copied = ("num_groups", "num_channels", "weight", "bias", "eps", "affine")

    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        weight: Any,
        bias: Any,
        scale: float,
        zero_point: int,
        eps: float = 1e-5,
        affine: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(num_groups, num_channels, eps, affine, device, dtype)
        self.weight, self.bias = weight, bias
        self._set_grid(scale, zero_point, device)


class _InstanceNorm(_Requantizing, _FloatInstanceNorm):
    _copied = ("num_features", "weight", "bias", "eps", "momentum", "affine")

    def __init__(
        self,
        num_features: int,
        weight: Any,
        bias: Any,
        scale: float,
        zero_point: int,
        eps: float = 1e-5,
        momentum: float = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, device, dtype)
        self.weight, self.bias = weight, bias
        self._set_grid(scale, zero_point, device)

    def _in_floats(self, values: Tensor) -> Tensor:
        self._check_input_dim(values)
        return F.instance_norm(values, None, None, self.weight, self.bias, eps=self.eps)

    @classmethod
    def from_float(cls, mod: Any, use_precomputed_fake_quant: bool = False) -> Any:
        if mod.track_running_stats:
            warnings.warn(
                f"{cls.__name__}: the quantized layer leaves out the running statistics, and so "
                "differs from the float one in eval mode",
                stacklevel=2,
            )
        return super().from_float(mod)


class InstanceNorm1d(_InstanceNorm, nn.InstanceNorm1d):
    """`nn.InstanceNorm1d` of a quantized batch, always by its own statistics."""


class InstanceNorm2d(_InstanceNorm, nn.InstanceNorm2d):
    """`nn.InstanceNorm2d` of a quantized batch, always by its own statistics."""


class InstanceNorm3d(_InstanceNorm, nn.InstanceNorm3d):
    """`nn.InstanceNorm3d` of a quantized batch, always by its own statistics."""


class _BatchNorm(_Requantizing, _FloatBatchNorm):
    _rectified: ClassVar[bool] = False

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float = 0.1,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(num_features, eps, momentum, device=device, dtype=dtype)
        self._set_grid(1.0, 0, device)

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        """PyTorch's layer has these in one dimension or in none, and both can load the first."""
        super()._save_to_state_dict(destination, prefix, keep_vars)
        for name in ("scale", "zero_point"):
            destination[prefix + name] = destination[prefix + name].view(1)

    def _in_floats(self, values: Tensor) -> Tensor:
        self._check_input_dim(values)
        statistics = self.running_mean, self.running_var
        values = F.batch_norm(values, *statistics, self.weight, self.bias, eps=self.eps)
        return values.relu_() if self._rectified else values

    @classmethod
    def from_float(cls, mod: Any, use_precomputed_fake_quant: bool = False) -> Any:
        source = _float_layer(mod)
        if source.running_mean is None:
            raise AssertionError(f"{cls.__name__}: needs a layer that tracks running statistics")
        layer = cls(source.num_features, source.eps, device=source.running_mean.device)
        for name in ("weight", "bias", *_STATISTICS):
            if getattr(source, name) is not None:
                setattr(layer, name, getattr(source, name))
        layer._set_grid(*_observed_grid(mod))
        return layer


class BatchNorm2d(_BatchNorm):
    """`nn.BatchNorm2d` of a quantized tensor, always by the running statistics."""

    _ranks = (4,)


class BatchNorm3d(_BatchNorm):
    """`nn.BatchNorm3d` of a quantized tensor, always by the running statistics."""

    _ranks = (5,)
