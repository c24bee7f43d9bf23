"""A linear layer and cross entropy in one, which need never hold the logits of a whole batch."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from tinytensor._cext.dtypes import promote_types
from tinytensor._tensor import Tensor
from tinytensor.autograd import Function, enable_grad, grad
from tinytensor.autograd.function import _transform, once_differentiable
from tinytensor.operators._loss_reduction import resolve_reduction
from tinytensor.operators._precision import widen
from tinytensor.operators.classification import _importance, cross_entropy
from tinytensor.operators.declare import NN, composite
from tinytensor.operators.joining import cat
from tinytensor.operators.products import linear

_NAME = "linear_cross_entropy"


class _Recomputed(Function):
    """`compute(*tensors)`, which keeps nothing but its arguments and runs again in backward."""

    @staticmethod
    def forward(ctx: Any, compute: Callable[..., Tensor], *tensors: Any) -> Tensor:
        ctx.compute = compute
        ctx.save_for_backward(*tensors)
        return compute(*tensors)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, incoming: Tensor) -> Any:
        pairs = list(zip(ctx.saved_tensors, ctx.needs_input_grad[1:], strict=True))
        tensors = [tensor.detach().requires_grad_() if need else tensor for tensor, need in pairs]
        with enable_grad():
            wanted = [tensor for tensor, (_, need) in zip(tensors, pairs, strict=True) if need]
            found = iter(grad(ctx.compute(*tensors), wanted, incoming))
        return None, *(next(found) if need else None for _, need in pairs)


def _check_layer(input: Tensor, weight: Tensor, bias: Tensor | None) -> None:
    ranks = (1, 2) if weight.ndim == 2 else (2,)
    if weight.ndim < 2 or input.ndim not in ranks or input.size(-1) != weight.size(-1):
        raise RuntimeError(
            f"{_NAME}: needs a (batch, features) input and a (classes, ..., features) weight, got "
            f"{tuple(input.shape)} and {tuple(weight.shape)}"
        )
    if bias is not None and bias.shape != weight.shape[:-1]:
        raise RuntimeError(
            f"{_NAME}: the bias must have shape {tuple(weight.shape[:-1])}, got {tuple(bias.shape)}"
        )


@composite(NN)
def linear_cross_entropy(
    input: Tensor,
    linear_weight: Tensor,
    target: Tensor,
    *,
    linear_bias: Tensor | None = None,
    weight: Tensor | None = None,
    reduction: str = "mean",
    ignore_index: int | None = None,
    label_smoothing: float = 0.0,
    options: Any = None,
) -> Tensor:
    """`cross_entropy` of `linear(input, linear_weight, linear_bias)`.

    With `options`, an `nn.LinearCrossEntropyOptions`, the batch goes through a chunk at a time and
    backward computes the logits again. The loss then has no second derivative.
    """
    _check_layer(input, linear_weight, linear_bias)
    reduction = resolve_reduction(_NAME, None, None, reduction)
    if ignore_index is not None and target.is_floating_point():
        raise RuntimeError(f"{_NAME}: a target of probabilities cannot have an ignore_index")
    ignored, shape = -100 if ignore_index is None else ignore_index, linear_weight.shape[:-1]

    def losses(reduction: str, rows: Tensor, targets: Tensor, *layer: Any) -> Tensor:
        matrix, bias, weight = layer
        logits = linear(rows, matrix, bias).unflatten(-1, shape)
        return cross_entropy(
            logits, targets, weight, None, ignored, None, reduction, label_smoothing
        )

    bias = None if linear_bias is None else linear_bias.flatten()
    layer: list[Any] = [linear_weight.flatten(0, -2), bias, weight]
    is_whole = options is None or _transform() is not None
    if is_whole or input.ndim == 1 or len(input) == 0 or target.shape[:1] != input.shape[:1]:
        return losses(reduction, input, target, *layer)

    dtype = promote_types(widen(input[:0]).dtype, options.acc_dtype or input.dtype)
    layer = [None if tensor is None else tensor.to(dtype) for tensor in layer]
    size = options._chunk_size(*input.shape, len(layer[0]))
    chunks = zip(input.to(dtype).split(size), target.split(size), strict=True)
    each = functools.partial(losses, "none")
    loss = cat([_Recomputed.apply(each, *chunk, *layer) for chunk in chunks])
    if reduction == "mean":
        soft = target.is_floating_point()
        loss = loss.mean() if soft else loss.sum() / _importance(target, layer[2], ignored).sum()
    return (loss.sum() if reduction == "sum" else loss).to(input.dtype)
