"""Layers that normalise each channel of each sample apart."""

from __future__ import annotations

import warnings
from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.nn import functional as F
from tinytensor.nn.modules.batchnorm import _LazyNormBase, _NormBase

__all__ = [
    "InstanceNorm1d", "InstanceNorm2d", "InstanceNorm3d", "LazyInstanceNorm1d",
    "LazyInstanceNorm2d", "LazyInstanceNorm3d",
]  # fmt: skip


class _InstanceNorm(_NormBase):
    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        settings = (num_features, eps, momentum, affine, track_running_stats)
        super().__init__(*settings, device, dtype, bias=bias)

    def _get_no_batch_dim(self) -> int:
        return self._ranks[0]

    def _count_channels(self, input: Tensor) -> int:
        return input.size(-self._get_no_batch_dim())

    def _apply_instance_norm(self, input: Tensor) -> Tensor:
        tensors = (self.running_mean, self.running_var, self.weight, self.bias)
        from_input = self.training or not self.track_running_stats
        return F.instance_norm(input, *tensors, from_input, self.momentum or 0.0, self.eps)

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        if self._count_channels(input) != self.num_features:
            message = (
                f"{self._get_name()}: was made for {self.num_features} channels, got shape "
                f"{tuple(input.shape)}"
            )
            if self.affine:
                raise ValueError(message)
            warnings.warn(message, stacklevel=2)
        if input.dim() == self._get_no_batch_dim():
            return self._apply_instance_norm(input.unsqueeze(0)).squeeze(0)
        return self._apply_instance_norm(input)


class InstanceNorm1d(_InstanceNorm):
    """Normalises each channel of ([batch,] channels, length) over its positions."""

    _ranks = (2, 3)


class InstanceNorm2d(_InstanceNorm):
    """Normalises each channel of ([batch,] channels, height, width) over its positions."""

    _ranks = (3, 4)


class InstanceNorm3d(_InstanceNorm):
    """Normalises each channel of ([batch,] channels, depth, height, width) over its positions."""

    _ranks = (4, 5)


class LazyInstanceNorm1d(_LazyNormBase, _InstanceNorm):
    """Becomes an InstanceNorm1d, with `num_features` from its first input."""

    cls_to_become, _ranks = InstanceNorm1d, InstanceNorm1d._ranks


class LazyInstanceNorm2d(_LazyNormBase, _InstanceNorm):
    """Becomes an InstanceNorm2d, with `num_features` from its first input."""

    cls_to_become, _ranks = InstanceNorm2d, InstanceNorm2d._ranks


class LazyInstanceNorm3d(_LazyNormBase, _InstanceNorm):
    """Becomes an InstanceNorm3d, with `num_features` from its first input."""

    cls_to_become, _ranks = InstanceNorm3d, InstanceNorm3d._ranks
