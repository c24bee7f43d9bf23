"""Fused layers for training with fake quantization.

After `convert`, a batch normalisation lives on only as a factor in the weight before it. So that
training sees the same rounding, the weight is fake-quantized with that factor in it. The result is
divided by the factor again, and normalised as usual.
"""

from __future__ import annotations

from typing import Any, ClassVar

from tinytensor import nn
from tinytensor._tensor import Tensor
from tinytensor.ao.nn import intrinsic, qat
from tinytensor.nn.modules.utils import _Size
from tinytensor.nn.utils.fusion import fuse_conv_bn_weights

__all__ = [
    "ConvBn1d", "ConvBn2d", "ConvBn3d", "ConvBnReLU1d", "ConvBnReLU2d", "ConvBnReLU3d",
    "ConvReLU1d", "ConvReLU2d", "ConvReLU3d", "LinearBn1d", "LinearReLU", "freeze_bn_stats",
    "update_bn_stats",
]  # fmt: skip


class _Rectified(qat._FakeQuantized):
    _rectified = True

    def to_float(self) -> nn.Module:
        layer = super().to_float()
        fused = getattr(intrinsic, type(self).__name__.replace("Bn", ""))
        return fused(layer, nn.ReLU()).train(self.training)


class _Normalized(qat._FakeQuantized):
    _version = 2
    _norm_class: ClassVar[Any]

    def _add_norm(self, eps: float, momentum: float, freeze_bn: bool) -> None:
        self.bn = self._norm_class(len(self.weight), eps, momentum)
        self._modules["weight_fake_quant"] = self._modules.pop("weight_fake_quant")  # comes last
        self._set_frozen(freeze_bn)
        self.reset_bn_parameters()

    def reset_running_stats(self) -> None:
        """Forget the batches seen so far."""
        self.bn.reset_running_stats()

    def reset_bn_parameters(self) -> None:
        """Start the normalisation afresh, with random gains, and the bias before it too."""
        self.bn.reset_parameters()
        nn.init.uniform_(self.bn.weight)
        if self.bias is not None:
            self._reset_bias()

    def _reset_bias(self) -> None:
        raise NotImplementedError

    def _set_frozen(self, frozen: bool) -> Any:
        self.freeze_bn, self.bn.training = frozen, not frozen
        return self

    def freeze_bn_stats(self) -> Any:
        """Normalise by the running statistics from now on, and leave them as they are."""
        return self._set_frozen(True)

    def update_bn_stats(self) -> Any:
        """Undo `freeze_bn_stats`."""
        return self._set_frozen(False)

    def train(self, mode: bool = True) -> Any:
        super().train(mode)
        self.bn.training = mode and not self.freeze_bn
        return self

    def _before_activation(self, input: Tensor) -> Tensor:
        gain = 1 if self.bn.weight is None else self.bn.weight
        factor = gain / (self.bn.running_var + self.bn.eps).sqrt()
        ones = [1] * (self.weight.ndim - 2)
        weight = self.weight_fake_quant(self.weight * factor.view(-1, 1, *ones))
        # A channel whose gain is 0 has a weight of zeros, and would otherwise become NaN.
        result = self._multiply(input, weight, None) / (factor + (factor == 0)).view(-1, *ones)
        return self.bn(result if self.bias is None else result + self.bias.view(-1, *ones))

    @classmethod
    def from_float(cls, mod: Any, use_precomputed_fake_quant: bool = False) -> Any:
        layer = super().from_float(mod)
        layer.bn = mod[1]
        return layer

    def to_float(self) -> nn.Module:
        """A plain float layer, with the normalisation folded in."""
        layer, bn = super().to_float(), self.bn
        statistics = (bn.running_mean, bn.running_var, bn.eps, bn.weight, bn.bias)
        layer.weight, layer.bias = fuse_conv_bn_weights(self.weight, self.bias, *statistics)
        return layer


class LinearBn1d(_Normalized, qat.Linear):
    """A linear layer with a fake-quantized weight, and a batch normalisation."""

    _norm_class = nn.BatchNorm1d

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        eps: float = 1e-5,
        momentum: float = 0.1,
        freeze_bn: bool = False,
        qconfig: Any = None,
    ) -> None:
        super().__init__(in_features, out_features, bias, qconfig)
        self._add_norm(eps, momentum, freeze_bn)

    def _reset_bias(self) -> None:
        nn.init.zeros_(self.bias)


class _ConvBnNd(_Normalized, qat._ConvNd):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: _Size,
        stride: _Size = 1,
        padding: _Size | str = 0,
        dilation: _Size = 1,
        groups: int = 1,
        bias: bool | None = None,
        padding_mode: str = "zeros",
        eps: float = 1e-5,
        momentum: float = 0.1,
        freeze_bn: bool = False,
        qconfig: Any = None,
    ) -> None:
        sizes = in_channels, out_channels, kernel_size, stride, padding, dilation
        super().__init__(*sizes, groups, False, padding_mode, qconfig)
        if bias:  # drawn after the gains, so that a seed gives PyTorch's values
            self.bias = nn.Parameter(self.weight.new_empty(out_channels))
        self._add_norm(eps, momentum, freeze_bn)

    def _reset_bias(self) -> None:
        bound = self.weight[0].numel() ** -0.5
        nn.init.uniform_(self.bias, -bound, bound)


class ConvBn1d(_ConvBnNd, qat.Conv1d):
    """A `Conv1d` with a fake-quantized weight, and a batch normalisation."""

    _norm_class = nn.BatchNorm1d


class ConvBn2d(_ConvBnNd, qat.Conv2d):
    """A `Conv2d` with a fake-quantized weight, and a batch normalisation."""

    _norm_class = nn.BatchNorm2d


class ConvBn3d(_ConvBnNd, qat.Conv3d):
    """A `Conv3d` with a fake-quantized weight, and a batch normalisation."""

    _norm_class = nn.BatchNorm3d


def _with_relu(name: str, base: type) -> Any:
    members = {"__doc__": f"`{base.__name__}` for training, and a ReLU.", "__module__": __name__}
    return type(name, (_Rectified, base), members)


LinearReLU = _with_relu("LinearReLU", qat.Linear)
ConvReLU1d = _with_relu("ConvReLU1d", qat.Conv1d)
ConvReLU2d = _with_relu("ConvReLU2d", qat.Conv2d)
ConvReLU3d = _with_relu("ConvReLU3d", qat.Conv3d)
ConvBnReLU1d = _with_relu("ConvBnReLU1d", ConvBn1d)
ConvBnReLU2d = _with_relu("ConvBnReLU2d", ConvBn2d)
ConvBnReLU3d = _with_relu("ConvBnReLU3d", ConvBn3d)


def freeze_bn_stats(mod: nn.Module) -> None:
    """For `model.apply`: freezes the statistics of each fused batch normalisation."""
    if isinstance(mod, _Normalized):
        mod.freeze_bn_stats()


def update_bn_stats(mod: nn.Module) -> None:
    """For `model.apply`: undoes `freeze_bn_stats`."""
    if isinstance(mod, _Normalized):
        mod.update_bn_stats()
