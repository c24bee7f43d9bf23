"""Batch normalisation, which keeps running statistics to use in evaluation."""

from __future__ import annotations

from typing import Any, ClassVar

import tinytensor
from tinytensor._lazy import first_use
from tinytensor._tensor import Tensor
from tinytensor.nn import functional as F
from tinytensor.nn.modules.lazy import LazyModuleMixin
from tinytensor.nn.modules.module import Module
from tinytensor.nn.modules.utils import _new_parameter, _reset_scale_and_shift
from tinytensor.nn.parameter import UninitializedBuffer, UninitializedParameter

__all__ = [
    "BatchNorm1d", "BatchNorm2d", "BatchNorm3d", "LazyBatchNorm1d", "LazyBatchNorm2d",
    "LazyBatchNorm3d", "SyncBatchNorm",
]  # fmt: skip


class _NormBase(Module):
    _version = 2  # version 1 had no `num_batches_tracked`
    _ranks: ClassVar[tuple[int, ...]] = ()  # the numbers of dimensions that an input may have

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.num_features, self.eps, self.momentum = num_features, eps, momentum
        self.affine, self.track_running_stats = affine, track_running_stats
        shape = (num_features,)
        self.register_parameter("weight", _new_parameter(shape, device, dtype, affine))
        self.register_parameter("bias", _new_parameter(shape, device, dtype, affine and bias))
        statistics = {
            "running_mean": tinytensor.zeros(shape, device=device, dtype=dtype),
            "running_var": tinytensor.ones(shape, device=device, dtype=dtype),
            "num_batches_tracked": tinytensor.zeros((), device=device, dtype=tinytensor.int64),
        }
        for name, tensor in statistics.items():
            self.register_buffer(name, tensor if track_running_stats else None)
        self.reset_parameters()

    def reset_running_stats(self) -> None:
        if self.track_running_stats:
            _reset_scale_and_shift(self.running_var, self.running_mean)
            self.num_batches_tracked.zero_()

    def reset_parameters(self) -> None:
        self.reset_running_stats()
        _reset_scale_and_shift(self.weight, self.bias)

    def _check_input_dim(self, input: Tensor) -> None:
        if not self._ranks:
            raise NotImplementedError(f"{self._get_name()}: has no '_check_input_dim' method")
        if input.dim() not in self._ranks:
            raise ValueError(
                f"{self._get_name()}: needs {' or '.join(map(str, self._ranks))} dimensions, got "
                f"shape {tuple(input.shape)}"
            )

    def _count_channels(self, input: Tensor) -> int:
        return input.size(1)

    def _load_from_state_dict(
        self, state_dict: Any, prefix: str, local_metadata: Any, *rest: Any, **options: Any
    ) -> None:
        count = self.num_batches_tracked
        if count is not None and local_metadata.get("version", 1) < 2:
            count = tinytensor.zeros_like(count, device="cpu") if count.is_meta else count
            state_dict.setdefault(prefix + "num_batches_tracked", count)
        super()._load_from_state_dict(state_dict, prefix, local_metadata, *rest, **options)

    def extra_repr(self) -> str:
        return (
            f"{self.num_features}, {self._settings('eps', 'momentum', 'affine')}, "
            f"bias={self.bias is not None}, track_running_stats={self.track_running_stats}"
        )


class _BatchNorm(_NormBase):
    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        mean, variance, momentum = self.running_mean, self.running_var, self.momentum
        count = self.num_batches_tracked if self.training and self.track_running_stats else None
        if self.training and not self.track_running_stats:
            mean = variance = None
        if momentum is None:  # a plain average over all the batches so far
            momentum = 0.0 if count is None else 1 / (count.item() + 1)
        from_batch = self.training or (mean is None and variance is None)
        result = self._normalize(input, mean, variance, from_batch, momentum)
        if count is not None:
            count.add_(1)
        return result

    def _normalize(
        self, input: Tensor, mean: Any, variance: Any, from_batch: bool, momentum: float
    ) -> Tensor:
        return F.batch_norm(
            input, mean, variance, self.weight, self.bias, from_batch, momentum, self.eps
        )


class BatchNorm1d(_BatchNorm):
    """Normalises each channel of (batch, channels[, length]) over everything else."""

    _ranks = (2, 3)


class BatchNorm2d(_BatchNorm):
    """Normalises each channel of (batch, channels, height, width) over everything else."""

    _ranks = (4,)


class BatchNorm3d(_BatchNorm):
    """Normalises each channel of (batch, channels, depth, height, width) over everything else."""

    _ranks = (5,)


class _LazyNormBase(LazyModuleMixin, _NormBase):
    def __init__(
        self,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(0, eps, momentum, affine, track_running_stats, device, dtype, bias=bias)
        for name, _ in list(self.named_parameters()):
            setattr(self, name, UninitializedParameter(device=device, dtype=dtype))
        for name in ("running_mean", "running_var") if track_running_stats else ():
            setattr(self, name, UninitializedBuffer(device=device, dtype=dtype))

    def reset_parameters(self) -> None:
        if not self.has_uninitialized_params():
            super().reset_parameters()

    def initialize_parameters(self, input: Tensor) -> None:
        self._check_input_dim(input)
        self.num_features = self._count_channels(input)
        if waiting := self._uninitialized():
            for tensor in waiting.values():
                tensor.materialize((self.num_features,))
            self.reset_parameters()


class LazyBatchNorm1d(_LazyNormBase, _BatchNorm):
    """Becomes a BatchNorm1d, with `num_features` from its first input."""

    cls_to_become, _ranks = BatchNorm1d, BatchNorm1d._ranks


class LazyBatchNorm2d(_LazyNormBase, _BatchNorm):
    """Becomes a BatchNorm2d, with `num_features` from its first input."""

    cls_to_become, _ranks = BatchNorm2d, BatchNorm2d._ranks


class LazyBatchNorm3d(_LazyNormBase, _BatchNorm):
    """Becomes a BatchNorm3d, with `num_features` from its first input."""

    cls_to_become, _ranks = BatchNorm3d, BatchNorm3d._ranks


class SyncBatchNorm(_BatchNorm):
    """Batch normalisation that trains on the batches of all ranks in `process_group` as one."""

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        process_group: Any = None,
        device: Any = None,
        dtype: Any = None,
        *,
        bias: bool = True,
    ) -> None:
        settings = (num_features, eps, momentum, affine, track_running_stats)
        super().__init__(*settings, device, dtype, bias=bias)
        self.process_group = process_group

    def _check_input_dim(self, input: Tensor) -> None:
        if input.dim() < 2 or input.size(1) == 0:
            raise ValueError(f"SyncBatchNorm: shape {tuple(input.shape)} has no channels")

    def _normalize(
        self, input: Tensor, mean: Any, variance: Any, from_batch: bool, momentum: float
    ) -> Tensor:
        ranks, group = tinytensor.distributed, self.process_group
        is_shared = self.training and (group is not None or ranks.is_initialized())
        if not is_shared or ranks.get_world_size(group) == 1:
            return super()._normalize(input, mean, variance, from_batch, momentum)
        return first_use("tinytensor.distributed._batch_norm").batch_norm(
            input, mean, variance, self.weight, self.bias, momentum, self.eps, group
        )

    @classmethod
    def convert_sync_batchnorm(cls, module: Module, process_group: Any = None) -> Module:
        """`module` with each batch norm in it replaced by one of these, on the same tensors."""
        children = list(module.named_children())
        if isinstance(module, _BatchNorm):
            plain = module
            settings = (plain.eps, plain.momentum, plain.affine, plain.track_running_stats)
            module = SyncBatchNorm(plain.num_features, *settings, process_group)
            for name in (*module._parameters, *module._buffers):
                setattr(module, name, getattr(plain, name))
            module.train(plain.training)
        for name, child in children:
            module.add_module(name, cls.convert_sync_batchnorm(child, process_group))
        return module
