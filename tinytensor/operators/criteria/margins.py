"""Losses that stop, or fade, once the right answer leads by a margin."""

from __future__ import annotations

import math
from collections.abc import Callable

from tinytensor._cext.dtypes import float64, get_default_dtype, int64, promote_types
from tinytensor._tensor import Tensor
from tinytensor.operators._indices import check_range
from tinytensor.operators._loss_reduction import reduce_loss, resolve_reduction
from tinytensor.operators._operands import is_inexact
from tinytensor.operators._precision import check_floating, widen
from tinytensor.operators.activations import softplus
from tinytensor.operators.declare import NN, NN_FUNCTIONS, composite
from tinytensor.operators.losses import _logistic


def _check_one_rank(name: str, *tensors: Tensor) -> None:
    if any(tensor.ndim != tensors[0].ndim for tensor in tensors):
        shapes = ", ".join(str(tuple(tensor.shape)) for tensor in tensors)
        raise RuntimeError(f"{name}: the tensors must have as many dimensions, got {shapes}")


@composite(NN)
def hinge_embedding_loss(
    input: Tensor,
    target: Tensor,
    margin: float = 1.0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """A distance where the target is 1, and what it lacks of `margin` where the target is -1."""
    reduction = resolve_reduction("hinge_embedding_loss", size_average, reduce, reduction)
    limit = input.new_full((), margin) if input.is_floating_point() else float(margin)
    apart = (limit - input).clamp(min=0)
    return reduce_loss(apart.where(target != 1, 0) + input.where(target != -1, 0), reduction)


@composite(NN)
def margin_ranking_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """`max(0, margin - target * (input1 - input2))`: a target of 1 ranks `input1` higher."""
    reduction = resolve_reduction("margin_ranking_loss", size_average, reduce, reduction)
    _check_one_rank("margin_ranking_loss", input1, input2, target)
    return reduce_loss((-target * (input1 - input2) + float(margin)).clamp(min=0), reduction)


def _length(vectors: Tensor) -> Tensor:
    """`sqrt(sum(vectors ** 2) + 1e-12)`, with no square that could overflow."""
    lengths = vectors.norm(dim=-1)
    return lengths.hypot(lengths.new_full((), 1e-6))


@composite(NN)
def cosine_embedding_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """`1 - cosine` for pairs whose target is 1, and `max(0, cosine - margin)` for those at -1."""
    name = "cosine_embedding_loss"
    reduction = resolve_reduction(name, size_average, reduce, reduction)
    if target.ndim > 1 or not input1.ndim == input2.ndim == target.ndim + 1:
        raise RuntimeError(
            f"{name}: needs two ([batch,] features) inputs and a target for each pair, got "
            f"{tuple(input1.shape)}, {tuple(input2.shape)} and {tuple(target.shape)}"
        )
    dtype = promote_types(input1.dtype, input2.dtype)
    dtype = dtype if is_inexact(dtype) else get_default_dtype()
    first, second = widen(input1.to(dtype)), widen(input2.to(dtype))
    along = (first / _length(first).unsqueeze(-1) * second).sum(-1)
    cosine = (along / _length(second)).to(dtype)
    unlike = (cosine - margin).clamp(min=0)
    return reduce_loss(
        (1 - cosine).where(target == 1, 0) + unlike.where(target == -1, 0), reduction
    )


@composite(NN)
def triplet_margin_with_distance_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    *,
    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
) -> Tensor:
    """By how much `negative` fails to be `margin` further from `anchor` than `positive` is.

    With `swap`, its distance from `positive` counts instead if that is smaller.
    """
    name = "triplet_margin_loss"
    reduction = resolve_reduction(name, None, None, reduction)
    if margin <= 0:
        raise ValueError(f"{name}: margin must be positive, got {margin}")
    _check_one_rank(name, anchor, positive, negative)
    distance = NN_FUNCTIONS["pairwise_distance"] if distance_function is None else distance_function
    near, far = distance(anchor, positive), distance(anchor, negative)
    if swap:
        far = far.minimum(distance(positive, negative))
    return reduce_loss((margin + near - far).clamp(min=0), reduction)


@composite(NN)
def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    eps: float = 1e-6,
    swap: bool = False,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """`triplet_margin_with_distance_loss` under `pairwise_distance` with `p` and `eps`."""
    return triplet_margin_with_distance_loss(
        anchor,
        positive,
        negative,
        distance_function=lambda x1, x2: NN_FUNCTIONS["pairwise_distance"](x1, x2, p, eps),
        margin=margin,
        swap=swap,
        reduction=resolve_reduction("triplet_margin_loss", size_average, reduce, reduction),
    )


@composite(NN)
def soft_margin_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """`log(1 + exp(-target * input))`, for targets of 1 and -1."""
    reduction = resolve_reduction("soft_margin_loss", size_average, reduce, reduction)
    check_floating("soft_margin_loss", input)
    loss = softplus(-widen(input) * target.expand(input.shape), 1, math.inf)
    return reduce_loss(loss, reduction).to(input.dtype)


@composite(NN)
def multilabel_soft_margin_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """`binary_cross_entropy_with_logits`, averaged over the last dimension first."""
    name = "multilabel_soft_margin_loss"
    reduction = resolve_reduction(name, size_average, reduce, reduction)
    check_floating(name, input)
    if input.ndim == 0:
        raise IndexError(f"{name}: the input needs a dimension for the classes, and is 0-d")
    loss = _logistic(widen(input), widen(target))
    loss = reduce_loss((loss if weight is None else loss * weight).mean(-1), reduction)
    return loss.to(input.dtype) if widen(input).dtype is loss.dtype else loss


def _rows_of_scores(name: str, input: Tensor, target: Tensor) -> Tensor:
    if input.ndim > 2 or input.shape[-1:] == (0,):
        raise RuntimeError(f"{name}: needs ([batch,] classes), got shape {tuple(input.shape)}")
    check_floating(name, input)
    if target.dtype is not int64:
        raise RuntimeError(f"{name}: class numbers must be int64, got {target.dtype._name}")
    return widen(input if input.ndim == 2 else input.reshape(1, -1))


@composite(NN)
def multi_margin_loss(
    input: Tensor,
    target: Tensor,
    p: int = 1,
    margin: float = 1.0,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """`max(0, margin - right + wrong) ** p`, summed over the wrong classes and divided by all."""
    name = "multi_margin_loss"
    reduction = resolve_reduction(name, size_average, reduce, reduction)
    if p not in (1, 2) or (weight is not None and weight.ndim != 1):
        raise ValueError(f"{name}: 'p' must be 1 or 2, and 'weight' a vector")
    scores = _rows_of_scores(name, input, target)
    batch, classes = scores.shape
    if target.ndim > 1 or target.numel() != batch:
        raise RuntimeError(f"{name}: needs {batch} targets, got shape {tuple(target.shape)}")
    if weight is not None and (len(weight) != classes or weight.dtype is not input.dtype):
        raise RuntimeError(f"{name}: 'weight' must hold {classes} values of {input.dtype}")
    right = target.reshape(batch, 1)
    check_range(name, right, 0, classes, RuntimeError)
    lacks = (scores - (scores.gather(1, right) - margin)).scatter_(1, right, 0).relu_()
    loss = (lacks if p == 1 else lacks.square()).mean(1).view(target.shape)
    loss = loss if weight is None else loss * weight[target]
    return reduce_loss(loss, reduction).to(input.dtype)


@composite(NN)
def multilabel_margin_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """`max(0, 1 - right + wrong)` over all such pairs of scores, divided by the number of classes.

    Each row of `target` lists the right classes, up to its first -1.
    """
    name = "multilabel_margin_loss"
    reduction = resolve_reduction(name, size_average, reduce, reduction)
    scores = _rows_of_scores(name, input, target)
    if (target.shape or (1,)) != (input.shape or (1,)):
        raise RuntimeError(
            f"{name}: the target must have shape {tuple(input.shape)}, got {tuple(target.shape)}"
        )
    labels = target.reshape(scores.shape)
    check_range(name, labels, -1, scores.size(1), RuntimeError)
    listed = (labels < 0).cumsum(1) == 0
    rights = labels.new_zeros(labels.shape).scatter_add_(1, labels.clamp(min=0), listed.long())
    # A pair costs something if its wrong score plus 1 lies above its right one. So after a sort,
    # running counts tell how often each score is added or subtracted, and no pair is ever formed.
    values, order = (scores + (rights == 0)).sort(1)
    rights = rights.gather(1, order)
    wrong = rights == 0
    wrongs_above = wrong.sum(1, keepdim=True) - wrong.cumsum(1)
    times = rights.cumsum(1).where(wrong, -rights * wrongs_above)
    loss = (values.where(times != 0, 0).to(float64) * times).mean(1)
    return reduce_loss(loss if input.ndim == 2 else loss[0], reduction).to(input.dtype)
