"""Losses for choosing among classes: cross entropy and negative log-likelihood."""

from __future__ import annotations

from tinytensor._cext.dtypes import int64, uint8
from tinytensor._tensor import Tensor
from tinytensor.operators._indices import check_range
from tinytensor.operators._loss_reduction import reduce_loss, resolve_reduction
from tinytensor.operators._precision import check_floating, widen
from tinytensor.operators.declare import NN, composite, fused


def _pick(name: str, scores: Tensor, target: Tensor, ignore_index: int) -> Tensor:
    """Each sample's score for its target class, along dimension 1, and 0 where it is ignored."""
    ignored = target == ignore_index
    classes = target.masked_fill(ignored, 0)
    check_range(name, classes, 0, scores.size(1))
    return scores.gather(1, classes.unsqueeze(1)).squeeze(1).masked_fill(ignored, 0)


@fused(results=("losses", "statistics"))
def _cross_entropy(
    logits: Tensor, target: Tensor, ignore_index: int
) -> tuple[Tensor, Tensor | None]:
    """The loss of each row. A kernel may return `statistics` for its own backward kernel."""
    return -_pick("cross_entropy", logits.log_softmax(1), target, ignore_index), None


@fused()
def _cross_entropy_backward(
    grad: Tensor, logits: Tensor, target: Tensor, ignore_index: int, statistics: Tensor | None
) -> Tensor:
    """The predicted probabilities, less 1 at the target."""
    ignored = (target == ignore_index).unsqueeze(1)
    scale = grad.unsqueeze(1).masked_fill(ignored, 0)
    classes = target.unsqueeze(1).masked_fill(ignored, 0)
    return (logits.softmax(1) * scale).scatter_add_(1, classes, -scale)


@_cross_entropy.gradient
def _(
    grad: Tensor, logits: Tensor, target: Tensor, ignore_index: int, statistics: Tensor | None
) -> Tensor:
    return _cross_entropy_backward(grad, logits, target, ignore_index, statistics)


def _check_weight(name: str, input: Tensor, weight: Tensor | None) -> None:
    check_floating(name, input)
    if input.ndim == 0:
        raise (ValueError if name == "nll_loss" else RuntimeError)(
            f"{name}: the input needs a dimension for the classes, and is 0-d"
        )
    classes = input.size(min(input.ndim - 1, 1))
    if weight is not None and (weight.shape != (classes,) or weight.dtype is not input.dtype):
        raise RuntimeError(
            f"{name}: 'weight' must hold one {input.dtype._name} for each of {classes} classes, "
            f"got shape {tuple(weight.shape)} of {weight.dtype._name}"
        )


def _as_batch(name: str, input: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """Scores as (samples, classes, ...) and class numbers as int64 (samples, ...)."""
    if target.dtype is not int64:
        if target.dtype is not uint8:
            raise RuntimeError(f"{name}: class numbers must be int64, got {target.dtype._name}")
        target = target.long()
    if input.ndim == 1 and target.ndim <= 1:
        input, target = input.unsqueeze(0), target.reshape(-1)
    expected = (len(input), *input.shape[2:])
    if target.shape != expected:
        other_batch = target.ndim == 0 or len(target) != len(input)
        raise (ValueError if other_batch else RuntimeError)(
            f"{name}: an input of shape {tuple(input.shape)} needs a target of shape {expected}, "
            f"got {tuple(target.shape)}"
        )
    return input, target


def _importance(target: Tensor, weight: Tensor | None, ignore_index: int) -> Tensor:
    """How much each sample counts: its class's weight, and nothing if it is ignored."""
    counted = target != ignore_index
    return counted if weight is None else weight[target * counted] * counted


def _finish(losses: Tensor, importance: Tensor, input: Tensor, reduction: str) -> Tensor:
    if reduction == "mean":
        loss = losses.sum() / importance.sum()
    else:
        loss = reduce_loss(losses.squeeze(0) if input.ndim == 1 else losses, reduction)
    return loss if loss.dtype is input.dtype else loss.to(input.dtype)


@composite(NN)
def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Minus the log-probability that `input` gives each sample's `target` class.

    `weight` scales each class, and "mean" divides by the sum of the samples' weights.
    """
    reduction = resolve_reduction("nll_loss", size_average, reduce, reduction)
    _check_weight("nll_loss", input, weight)
    scores, target = _as_batch("nll_loss", input, target)
    losses = -widen(_pick("nll_loss", scores, target, ignore_index))
    importance = _importance(target, widen(weight), ignore_index)
    return _finish(losses if weight is None else losses * importance, importance, input, reduction)


def _weighted_classes(scores: Tensor, weight: Tensor | None) -> Tensor:
    return scores if weight is None else scores * weight.view(-1, *[1] * (scores.ndim - 2))


@composite(NN)
def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """`nll_loss` of the `log_softmax` of logits, whose dimension 1 holds the classes.

    `target` holds class numbers, or probabilities in the shape of `input`. `label_smoothing` moves
    that share of each target to the uniform distribution.
    """
    reduction = resolve_reduction("cross_entropy", size_average, reduce, reduction)
    _check_weight("cross_entropy", input, weight)
    if not 0 <= label_smoothing <= 1:
        raise RuntimeError(f"cross_entropy: label_smoothing {label_smoothing} is outside [0, 1]")
    if target.shape == input.shape:
        losses = _soft_cross_entropy(input, target, weight, ignore_index, label_smoothing)
        return reduce_loss(losses, reduction)

    logits, target = _as_batch("cross_entropy", widen(input), target)
    if logits.ndim == 2:
        losses = _cross_entropy(logits, target, ignore_index)[0]
    else:
        losses = -_pick("cross_entropy", logits.log_softmax(1), target, ignore_index)
    importance = _importance(target, widen(weight), ignore_index)
    if weight is not None:
        losses = losses * importance
    if label_smoothing:
        uniform = -_weighted_classes(logits.log_softmax(1), weight).mean(1)
        uniform = uniform.masked_fill(target == ignore_index, 0)
        losses = (1 - label_smoothing) * losses + label_smoothing * uniform
    return _finish(losses, importance, input, reduction)


def _soft_cross_entropy(
    input: Tensor, target: Tensor, weight: Tensor | None, ignore_index: int, smoothing: float
) -> Tensor:
    if not target.dtype.is_floating_point or ignore_index >= 0:
        raise RuntimeError(
            "cross_entropy: a target in the shape of the input holds probabilities, so it must be "
            "floating-point and cannot have an ignore_index"
        )
    dim = min(input.ndim - 1, 1)
    if smoothing:
        target = target * (1 - smoothing) + smoothing / max(input.size(dim), 1)
    return -_weighted_classes(input.log_softmax(dim) * target, weight).sum(dim)
