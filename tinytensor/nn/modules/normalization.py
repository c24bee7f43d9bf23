"""Normalisations within one sample, which act the same in training and in evaluation."""

from __future__ import annotations

from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.nn import functional as F
from tinytensor.nn.modules.module import Module
from tinytensor.nn.modules.utils import _new_parameter, _reset_scale_and_shift, _single, _Size

__all__ = ["CrossMapLRN2d", "GroupNorm", "LayerNorm", "LocalResponseNorm", "RMSNorm"]


class LayerNorm(Module):
    """Gives the last dimensions a mean of 0 and a variance of 1, then scales and shifts them."""

    def __init__(
        self,
        normalized_shape: _Size,
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        shape, affine = _single(normalized_shape), elementwise_affine
        self.normalized_shape, self.eps, self.elementwise_affine = shape, eps, affine
        self.register_parameter("weight", _new_parameter(shape, device, dtype, affine))
        self.register_parameter("bias", _new_parameter(shape, device, dtype, affine and bias))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        _reset_scale_and_shift(self.weight, self.bias)

    def forward(self, input: Tensor) -> Tensor:
        return F.layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        settings = self._settings("eps", "elementwise_affine")
        return f"{self.normalized_shape}, {settings}, bias={self.bias is not None}"


class RMSNorm(Module):
    """Divides the last dimensions by their root mean square, then scales them."""

    def __init__(
        self,
        normalized_shape: _Size,
        eps: float | None = None,
        elementwise_affine: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        shape = _single(normalized_shape)
        self.normalized_shape, self.eps, self.elementwise_affine = shape, eps, elementwise_affine
        self.register_parameter("weight", _new_parameter(shape, device, dtype, elementwise_affine))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        _reset_scale_and_shift(self.weight, None)

    def forward(self, x: Tensor) -> Tensor:
        return F.rms_norm(x, self.normalized_shape, self.weight, self.eps)

    def extra_repr(self) -> str:
        return f"{self.normalized_shape}, {self._settings('eps', 'elementwise_affine')}"


class GroupNorm(Module):
    """Normalises each group of channels, then scales and shifts each channel."""

    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        if num_groups <= 0 or num_channels % num_groups:
            raise ValueError(
                f"GroupNorm: {num_channels} channels do not divide into {num_groups} groups"
            )
        self.num_groups, self.num_channels = num_groups, num_channels
        self.eps, self.affine = eps, affine
        for name, wanted in (("weight", affine), ("bias", affine and bias)):
            self.register_parameter(name, _new_parameter((num_channels,), device, dtype, wanted))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        _reset_scale_and_shift(self.weight, self.bias)

    def forward(self, input: Tensor) -> Tensor:
        return F.group_norm(input, self.num_groups, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        settings = self._settings("eps", "affine")
        return f"{self.num_groups}, {self.num_channels}, {settings}, bias={self.bias is not None}"


class _ResponseNorm(Module):
    def __init__(self, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0) -> None:
        super().__init__()
        self.size, self.alpha, self.beta, self.k = size, alpha, beta, k

    def extra_repr(self) -> str:
        return f"{self.size}, {self._settings('alpha', 'beta', 'k')}"


class LocalResponseNorm(_ResponseNorm):
    """Damps each channel by the squares of the `size` channels around it."""

    def forward(self, input: Tensor) -> Tensor:
        return F.local_response_norm(input, self.size, self.alpha, self.beta, self.k)


class CrossMapLRN2d(_ResponseNorm):
    """An older LocalResponseNorm for batches of images, with the windows that PyTorch gives it.

    A window reaches `(size - 1) // 2` channels each way, and always includes channel 0.
    """

    def __init__(self, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1) -> None:
        super().__init__(size, alpha, beta, k)

    def forward(self, input: Tensor) -> Tensor:
        if input.dim() != 4:
            raise ValueError(f"CrossMapLRN2d: needs 4 dimensions, got shape {tuple(input.shape)}")
        reach, squares = (self.size - 1) // 2, input * input
        others = F.pad(squares[:, 1:], (0, 0, 0, 0, reach + 1, reach))
        sums = squares[:, :1] + others.unfold(1, 2 * reach + 1, 1).sum(-1)
        return input * (sums * (self.alpha / self.size) + self.k) ** -self.beta
