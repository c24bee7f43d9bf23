"""Losses that compare each element of the input with the same element of a target.

`reduction` is "mean", "sum" or "none". `size_average` and `reduce` are its deprecated spelling.
"""

from __future__ import annotations

import warnings

from tinytensor._cext.dtypes import DType, promote_types
from tinytensor._tensor import Tensor
from tinytensor.operators._indices import of_every_example
from tinytensor.operators._loss_reduction import reduce_loss, resolve_reduction
from tinytensor.operators._precision import widen
from tinytensor.operators.activations import logsigmoid, softplus
from tinytensor.operators.declare import NN, composite, fused


def _float_dtype(name: str, input: Tensor, target: Tensor) -> DType:
    dtype = promote_types(input.dtype, target.dtype)
    if not dtype.is_floating_point:
        raise NotImplementedError(f"{name}: needs real floating-point values, got {dtype}")
    return dtype


def _widened(tensor: Tensor, dtype: DType) -> Tensor:
    return widen(tensor.to(dtype))


def _warn_if_broadcast(name: str, input: Tensor, target: Tensor) -> None:
    if input.shape != target.shape:
        warnings.warn(
            f"{name}: input {tuple(input.shape)} and target {tuple(target.shape)} differ in shape "
            "and are broadcast, which is usually a mistake",
            stacklevel=3,
        )


def _float_pair(name: str, input: Tensor, target: Tensor) -> tuple[Tensor, Tensor, DType]:
    """Both in the dtype to compute in, and the dtype that the loss must have."""
    _warn_if_broadcast(name, input, target)
    dtype = _float_dtype(name, input, target)
    return _widened(input, dtype), _widened(target, dtype), dtype


def _weighted(name: str, loss: Tensor, input: Tensor, weight: Tensor) -> Tensor:
    if weight.shape != input.shape:
        raise ValueError(
            f"{name}: weight {tuple(weight.shape)} must have the shape {tuple(input.shape)}"
        )
    return loss * weight


def _reduce_by_weight(
    name: str, loss: Tensor, input: Tensor, weight: Tensor | None, reduction: str
) -> Tensor:
    """Here a mean divides by the sum of the weights."""
    if weight is None:
        return reduce_loss(loss, reduction)
    loss = _weighted(name, loss, input, weight)
    return loss.sum() / weight.sum() if reduction == "mean" else reduce_loss(loss, reduction)


@composite(NN)
def l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """The absolute error. With `weight`, the mean is a weighted one."""
    reduction = resolve_reduction("l1_loss", size_average, reduce, reduction)
    _warn_if_broadcast("l1_loss", input, target)
    return _reduce_by_weight("l1_loss", (input - target).abs(), input, weight, reduction)


@composite(NN)
def mse_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """The squared error. With `weight`, the mean is a weighted one."""
    reduction = resolve_reduction("mse_loss", size_average, reduce, reduction)
    if weight is not None:
        _warn_if_broadcast("mse_loss", input, target)
        return _reduce_by_weight("mse_loss", (input - target).square(), input, weight, reduction)
    input, target, dtype = _float_pair("mse_loss", input, target)
    return reduce_loss((input - target).square(), reduction).to(dtype)


@fused()
def _huber(input: Tensor, target: Tensor, delta: float, scale: float) -> Tensor:
    error = input - target
    slope = error.clamp(-delta, delta)
    return slope * (error - slope / 2) * scale


@fused()
def _huber_backward(
    input: Tensor, target: Tensor, grad: Tensor, delta: float, scale: float
) -> Tensor:
    return (input - target).clamp(-delta, delta) * scale * grad


_huber.gradient(
    input=lambda grad, input, target, delta, scale: _huber_backward(
        input, target, grad, delta, scale
    ),
    target=lambda grad, input, target, delta, scale: _huber_backward(
        target, input, grad, delta, scale
    ),
)


@composite(NN)
def huber_loss(
    input: Tensor,
    target: Tensor,
    reduction: str = "mean",
    delta: float = 1.0,
    weight: Tensor | None = None,
) -> Tensor:
    """Half the squared error up to an error of `delta`, and its tangent from there on."""
    reduction = resolve_reduction("huber_loss", None, None, reduction)
    if not delta > 0:
        raise RuntimeError(f"huber_loss: delta must be positive, got {delta}")
    loss = _huber(*_float_pair("huber_loss", input, target)[:2], delta, 1)
    if not input.is_floating_point():
        raise RuntimeError(f"huber_loss: the input must be floating-point, got {input.dtype}")
    if weight is None:
        return reduce_loss(loss, reduction).to(input.dtype)
    loss = reduce_loss(_weighted("huber_loss", loss, input, weight), reduction)
    return loss.to(promote_types(input.dtype, weight.dtype))


@composite(NN)
def smooth_l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    beta: float = 1.0,
) -> Tensor:
    """`huber_loss` with `delta=beta`, divided by `beta`. It becomes `l1_loss` as `beta` nears 0."""
    reduction = resolve_reduction("smooth_l1_loss", size_average, reduce, reduction)
    if not beta >= 0:
        raise RuntimeError(f"smooth_l1_loss: beta must not be negative, got {beta}")
    if beta == 0:
        return l1_loss(input, target, reduction=reduction)
    input, target, dtype = _float_pair("smooth_l1_loss", input, target)
    return reduce_loss(_huber(input, target, beta, 1 / beta), reduction).to(dtype)


def _check_binary_shapes(name: str, input: Tensor, target: Tensor, *weights: Tensor | None) -> None:
    if input.shape != target.shape:
        raise ValueError(
            f"{name}: input {tuple(input.shape)} and target {tuple(target.shape)} differ in shape"
        )
    for weight in weights:
        if weight is not None:
            weight.detach().expand(input.shape)  # only to check that it broadcasts


@fused()
def _bernoulli_entropy(input: Tensor, target: Tensor) -> Tensor:
    """One node on the tape, so that a probability of 0 or 1 still gets a finite gradient."""
    log_yes, log_no = input.log().clamp(min=-100), (-input).log1p().clamp(min=-100)
    return log_no * (target - 1) - log_yes * target


_bernoulli_entropy.gradient(
    input=lambda grad, input, target: grad * (input - target) / (input * (1 - input)).clamp(1e-12),
    target=lambda grad, input: grad * ((-input).log1p() - input.log()),
)


@composite(NN)
def binary_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """`-target * log(input) - (1 - target) * log(1 - input)`, with no logarithm below -100."""
    name = "binary_cross_entropy"
    reduction = resolve_reduction(name, size_average, reduce, reduction)
    _check_binary_shapes(name, input, target, weight)
    if input.dtype is not target.dtype:
        raise RuntimeError(f"{name}: the input is {input.dtype} and the target {target.dtype}")
    dtype = _float_dtype(name, input, target)
    for label, values in (("input", input), ("target", target)):
        if not values.is_meta and not of_every_example((values >= 0) & (values <= 1)).all():
            raise RuntimeError(f"{name}: the {label} must hold probabilities, from 0 to 1")
    loss = _bernoulli_entropy(_widened(input, dtype), _widened(target, dtype))
    return reduce_loss(loss if weight is None else loss * weight, reduction).to(dtype)


@fused()
def _logistic(logits: Tensor, target: Tensor) -> Tensor:
    """Softplus at `-|logits|` is small, so nothing cancels where the answer is sure and right."""
    return -target * logits + logits.relu() + softplus(-logits.abs())


@fused()
def _logistic_backward(logits: Tensor, target: Tensor, grad: Tensor) -> Tensor:
    return (logits.sigmoid() - target) * grad


_logistic.gradient(
    logits=lambda grad, logits, target: _logistic_backward(logits, target, grad),
    target=lambda grad, logits: -grad * logits,
)


@composite(NN)
def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """`binary_cross_entropy` of `sigmoid(input)`. `pos_weight` scales the term for a yes."""
    name = "binary_cross_entropy_with_logits"
    reduction = resolve_reduction(name, size_average, reduce, reduction)
    _check_binary_shapes(name, input, target, weight, pos_weight)
    dtype = promote_types(_float_dtype(name, input, input), target.dtype)
    if not target.is_floating_point():
        raise RuntimeError(f"{name}: the target must be floating-point, got {target.dtype}")
    logits, yes = _widened(input, dtype), _widened(target, dtype)
    loss = _logistic(logits, yes)
    if pos_weight is not None:
        loss = loss.addcmul(yes * (1 - pos_weight), logsigmoid(logits))
    return reduce_loss(loss if weight is None else loss * weight, reduction).to(target.dtype)


@composite(NN)
def kl_div(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    log_target: bool = False,
) -> Tensor:
    """`target * (log(target) - input)`, where `input` holds log-probabilities.

    The reduction "batchmean" divides the sum by the batch size, which gives the true divergence.
    """
    per_sample = reduction == "batchmean" and size_average is None and reduce is None
    reduction = resolve_reduction(
        "kl_div", size_average, reduce, "sum" if per_sample else reduction
    )
    if not (input.is_floating_point() and target.is_floating_point()):
        raise RuntimeError(
            f"kl_div: needs real floating-point tensors, got {input.dtype} and {target.dtype}"
        )
    if reduction == "mean":
        warnings.warn("kl_div: 'mean' divides by the classes too; use 'batchmean'", stacklevel=2)
    loss = target.exp() * (target - input) if log_target else target.xlogy(target) - target * input
    loss = reduce_loss(loss, reduction)
    return loss / len(input) if per_sample and input.dim() else loss
