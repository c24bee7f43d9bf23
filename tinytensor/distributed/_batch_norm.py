"""Batch normalisation by the statistics of all ranks' batches, for `nn.SyncBatchNorm`."""

from __future__ import annotations

from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.autograd.function import Function, once_differentiable
from tinytensor.distributed._collectives import all_gather_into_tensor, all_reduce
from tinytensor.distributed._groups import ProcessGroup, resolve
from tinytensor.operators import normalization
from tinytensor.operators._precision import widen
from tinytensor.operators.normalization import _by_channel


def _statistics(input: Tensor, group: ProcessGroup) -> tuple[Tensor, Tensor, int]:
    """Each channel's mean and variance over all ranks, and how many values it has."""
    values, count = widen(input), input.numel() // input.size(1)
    own = values.new_zeros(3, input.size(1))
    if count:
        own[0], own[1] = tinytensor.var_mean(values, normalization._other_dims(input), correction=0)
        own[2] = count
    every = own.new_empty(group.size(), *own.shape)
    all_gather_into_tensor(every, own, group)
    variances, means, counts = every.unbind(1)
    total = round(sum(counts[:, 0].tolist()))
    shares = counts / max(total, 1)
    mean = (means * shares).sum(0)
    return mean, ((variances + (means - mean).square()) * shares).sum(0), total


class _Normalize(Function):
    """Each rank's input moves the statistics, and so reaches the outputs of all."""

    @staticmethod
    def forward(ctx: Any, input: Tensor, weight: Any, bias: Any, *settings: Any) -> Tensor:
        mean, variance, ctx.eps, ctx.total, ctx.group = settings
        ctx.save_for_backward(input, weight, mean, variance)
        return normalization._batch_norm(input, weight, bias, mean, variance, ctx.eps)[0]

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> Any:
        input, weight, mean, variance = ctx.saved_tensors
        local: Any = normalization._batch_norm_backward(
            grad, input, weight, mean, variance, False, ctx.eps, (True, True, True)
        )
        direct, *sums = local
        grads: list[Any] = [None, *sums]
        if ctx.needs_input_grad[0]:
            means = tinytensor.stack(sums) / max(ctx.total, 1)
            all_reduce(means, group=ctx.group)
            scale = (variance + ctx.eps).rsqrt()
            gain = scale if weight is None else scale * weight
            slope, shift = (
                _by_channel(t, input) for t in (means[0] * scale * gain, means[1] * gain)
            )
            grads[0] = direct - tinytensor.addcmul(shift, input - _by_channel(mean, input), slope)
        wanted = zip(grads, ctx.needs_input_grad, strict=False)
        return *(grad if is_needed else None for grad, is_needed in wanted), *[None] * 5


def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None,
    bias: Tensor | None,
    momentum: float,
    eps: float,
    group: ProcessGroup | None,
) -> Tensor:
    """As `nn.functional.batch_norm` in training. The batches may differ in size, or be empty."""
    normalization._check_parameters(
        "SyncBatchNorm", input, (input.size(1),),
        weight=weight, bias=bias, running_mean=running_mean, running_var=running_var,
    )  # fmt: skip
    group = resolve("SyncBatchNorm", group)
    mean, variance, total = _statistics(input.detach(), group)
    if total == 1:
        raise ValueError("SyncBatchNorm: training needs more than 1 value per channel in all")
    if total:
        normalization._move_statistics(running_mean, running_var, mean, variance, total, momentum)
    return _Normalize.apply(input, weight, bias, mean, variance, eps, total, group)
