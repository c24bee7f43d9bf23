"""Normalisations: shift and scale some dimensions to mean 0 and variance 1, then apply weights.

The fused operators also return the statistics that they used. Those spare a backward kernel two
passes; the backward composites work them out again, so that second derivatives see through them.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from tinytensor._cext.dtypes import float32, float64
from tinytensor._cext.layout import likely_format
from tinytensor._cext.writing import check_writable
from tinytensor._tensor import Tensor
from tinytensor.operators._precision import HALVES, check_floating, widen
from tinytensor.operators.declare import FUNCTION, NN, Ints, composite, fused

Gradients = tuple[Tensor | None, Tensor | None, Tensor | None]  # of input, weight and bias

# Values that lie further from their mean are measured in a larger unit. Their squares could
# overflow, and long before that the powers of 1 / deviation in the derivatives underflow.
_WIDEST_SPREAD = 2.0**20


def _standardize(input: Tensor, dims: Ints, eps: float) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The standardised input, its mean, its variance, and 1 / deviation."""
    if input.numel() == 0:
        mean, variance = input.sum(dims, keepdim=True), input.sum(dims, keepdim=True)
        return input * 1, mean, variance, variance
    mean = input.mean(dims, keepdim=True)
    centered = input - mean
    unit = (centered.detach().abs().amax(dims, keepdim=True) / _WIDEST_SPREAD).clamp(min=1)
    centered = centered / unit
    variance = centered.var(dims, correction=0, keepdim=True)
    scale = (variance + eps / unit / unit).rsqrt()
    return centered * scale, mean, variance * unit * unit, scale / unit


def _affine(input: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    if weight is not None and bias is not None:
        return bias.addcmul(input, weight)
    return input * weight if weight is not None else input if bias is None else input + bias


def _standardize_backward(grad: Tensor, standard: Tensor, scale: Tensor, dims: Ints) -> Tensor:
    """Take out of `grad` what would only move the mean or the variance."""
    along_mean = grad.mean(dims, keepdim=True)
    along_variance = standard * (grad * standard).mean(dims, keepdim=True)
    return (grad - along_mean - along_variance) * scale


def _check_parameters(name: str, input: Tensor, shape: Ints, **parameters: Tensor | None) -> None:
    check_floating(name, input)
    for role, tensor in parameters.items():
        if tensor is None:
            continue
        if tensor.shape != shape:
            raise RuntimeError(
                f"{name}: {role!r} must have shape {shape}, got {tuple(tensor.shape)}"
            )
        if tensor.dtype is not input.dtype and (
            tensor.dtype is not float32 or input.dtype is float64
        ):
            raise RuntimeError(f"{name}: the input is {input.dtype} and {role!r} is {tensor.dtype}")


# Over the last dimension.


@fused(results=("output", "mean", "variance"))
def _layer_norm(
    input: Tensor, weight: Tensor | None, bias: Tensor | None, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    if input.dtype in HALVES:
        output, mean, variance = _layer_norm(input.float(), widen(weight), widen(bias), eps)
        return output.to(input.dtype), mean, variance
    standard, mean, variance, _ = _standardize(input.contiguous(), [-1], eps)
    return _affine(standard, weight, bias), mean, variance


@fused()
def _layer_norm_backward(
    grad: Tensor,
    input: Tensor,
    weight: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    eps: float,
    needs: Sequence[bool],
) -> Gradients:
    grad = widen(grad)
    standard, _, _, scale = _standardize(widen(input), [-1], eps)
    weighted = _affine(grad, weight, None)
    return (  # the tape sums the last two over the rows
        _standardize_backward(weighted, standard, scale, [-1]) if needs[0] else None,
        grad * standard if needs[1] else None,
        grad if needs[2] else None,
    )


@_layer_norm.joint_gradient("input", "weight", "bias")
def _(
    grad: Tensor,
    input: Tensor,
    weight: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    eps: float,
    *,
    needs: Sequence[bool],
) -> Gradients:
    return _layer_norm_backward(grad, input, weight, mean, variance, eps, needs)


def _check_trailing(name: str, input: Tensor, shape: Ints) -> None:
    if not shape or input.shape[-len(shape) :] != shape:
        raise RuntimeError(
            f"{name}: normalized_shape {shape} must be the end of the input's shape, "
            f"{tuple(input.shape)}"
        )


@composite(FUNCTION | NN)
def layer_norm(
    input: Tensor,
    normalized_shape: Ints,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    cudnn_enable: bool = True,
) -> Tensor:
    """Normalise over the last dimensions, whose sizes `normalized_shape` gives.

    `cudnn_enable` asks only for speed.
    """
    _check_trailing("layer_norm", input, normalized_shape)
    _check_parameters("layer_norm", input, normalized_shape, weight=weight, bias=bias)
    if len(normalized_shape) == 1:
        return _layer_norm(input, weight, bias, eps)[0]
    weight, bias = (None if tensor is None else tensor.flatten() for tensor in (weight, bias))
    return _layer_norm(input.flatten(-len(normalized_shape)), weight, bias, eps)[0].view(
        input.shape
    )


@composite(FUNCTION | NN)
def rms_norm(
    input: Tensor, normalized_shape: Ints, weight: Tensor | None = None, eps: float | None = None
) -> Tensor:
    """Divide by the root mean square over the last dimensions. `eps` defaults to one rounding."""
    if not input.dtype.is_complex:
        check_floating("rms_norm", input)
    if weight is not None and weight.shape != normalized_shape:
        raise RuntimeError(
            f"rms_norm: 'weight' must have shape {normalized_shape}, got {tuple(weight.shape)}"
        )
    if input.ndim < len(normalized_shape):
        raise ValueError(f"rms_norm: a {input.ndim}-d input cannot end in {normalized_shape}")
    _check_trailing("rms_norm", input, normalized_shape)
    values = widen(input).contiguous()
    if eps is None:
        eps = 2.0**-52 if values.dtype.to_real() is float64 else 2.0**-23
    dims = list(range(-len(normalized_shape), 0))
    if values.dtype.is_complex or eps < 0:
        scale = ((values * values).mean(dims, keepdim=True) + eps).rsqrt()
    else:  # a norm, since the squares could overflow
        root = values.norm(2, dims, keepdim=True) / math.sqrt(math.prod(normalized_shape))
        scale = root.hypot(root.new_full((), math.sqrt(eps))).reciprocal()
    return _affine(values * scale, weight, None).to(input.dtype)


# For each channel, which is dimension 1.


def _by_channel(values: Tensor, input: Tensor) -> Tensor:
    return values.view(len(values), *[1] * (input.ndim - 2))


def _affine_by_channel(input: Tensor, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    return _affine(input, *(None if t is None else _by_channel(t, input) for t in (weight, bias)))


def _other_dims(input: Tensor) -> list[int]:
    return [0, *range(2, input.ndim)]


@fused(results=("output", "mean", "variance"))
def _batch_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    given_mean: Tensor | None,
    given_variance: Tensor | None,
    eps: float,
) -> tuple[Tensor, Tensor, Tensor]:
    """Normalise with the given statistics, or else with those of the batch."""
    if input.dtype in HALVES:
        wide = (widen(t) for t in (input, weight, bias, given_mean, given_variance))
        output, mean, variance = _batch_norm(*wide, eps)  # type: ignore[call-arg, arg-type]
        return output.to(input.dtype), mean, variance
    if given_mean is None or given_variance is None:
        standard, mean, variance, _ = _standardize(input, _other_dims(input), eps)
    else:
        mean, variance = (_by_channel(t.clone(), input) for t in (given_mean, given_variance))
        standard = (input - mean) * (variance + eps).rsqrt()
    output = _affine_by_channel(standard, weight, bias)
    return output.contiguous(memory_format=likely_format(input)), mean.flatten(), variance.flatten()


@fused()
def _batch_norm_backward(
    grad: Tensor,
    input: Tensor,
    weight: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    from_batch: bool,
    eps: float,
    needs: Sequence[bool],
) -> Gradients:
    grad, dims = widen(grad), _other_dims(input)
    weighted = _affine_by_channel(grad, weight, None)
    if from_batch:
        standard, _, _, scale = _standardize(widen(input), dims, eps)
        grad_input = _standardize_backward(weighted, standard, scale, dims)
    else:
        scale = _by_channel((variance + eps).rsqrt(), input)
        standard, grad_input = (input - _by_channel(mean, input)) * scale, weighted * scale
    return (
        grad_input,
        (grad * standard).sum(dims) if needs[1] else None,
        grad.sum(dims) if needs[2] else None,
    )


@_batch_norm.joint_gradient("input", "weight", "bias")
def _(
    grad: Tensor,
    input: Tensor,
    weight: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    given_mean_shape: Ints | None,
    eps: float,
    *,
    needs: Sequence[bool],
) -> Gradients:
    from_batch = given_mean_shape is None
    return _batch_norm_backward(grad, input, weight, mean, variance, from_batch, eps, needs)


def _move_statistics(
    running_mean: Tensor | None,
    running_var: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    count: int,
    momentum: float,
) -> None:
    """The running variance is the unbiased one, of `count` values."""
    if running_var is not None:
        check_writable("running_var", running_var)  # before the mean has moved
    if running_mean is not None:
        running_mean.detach().mul_(1 - momentum).add_(mean, alpha=momentum)
    if running_var is not None:
        running_var.detach().mul_(1 - momentum).add_(variance, alpha=momentum * count / (count - 1))


@composite(NN)
def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Normalise each channel over the batch and all positions.

    In `training` the batch's own statistics are used, and the running ones move towards them by
    `momentum`. Otherwise the running ones are used.
    """
    if input.shape == (0,):  # no samples, so no channels to check against
        return input.clone()
    if input.ndim < 2:
        raise RuntimeError(f"batch_norm: a {input.ndim}-d input has no channels at dimension 1")
    _check_parameters(
        "batch_norm", input, (input.size(1),),
        weight=weight, bias=bias, running_mean=running_mean, running_var=running_var,
    )  # fmt: skip
    if eps < 0 or (training and eps == 0):
        raise ValueError(f"batch_norm: eps must be positive, got {eps}")
    if not training:
        if running_mean is None or running_var is None:
            raise RuntimeError("batch_norm: needs running_mean and running_var unless training")
        return _batch_norm(input, weight, bias, running_mean, running_var, eps)[0]

    count = len(input) * input.shape[2:].numel()
    if count == 1:
        raise ValueError(
            f"batch_norm: training needs more than 1 value per channel, and shape "
            f"{tuple(input.shape)} has one"
        )
    if (running_mean is None) != (running_var is None):
        raise ValueError("batch_norm: give both running_mean and running_var, or neither")
    output, mean, variance = _batch_norm(input, weight, bias, None, None, eps)
    if count:
        _move_statistics(running_mean, running_var, mean, variance, count, momentum)
    return output


# For groups of channels.


def _as_groups(tensor: Tensor, groups: int) -> Tensor:
    return widen(tensor).reshape(len(tensor), groups, tensor.shape[1:].numel() // groups)


@fused(results=("output", "mean", "variance"))
def _group_norm(
    input: Tensor, groups: int, weight: Tensor | None, bias: Tensor | None, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    standard, mean, variance = _layer_norm(_as_groups(input, groups), None, None, eps)
    output = _affine_by_channel(standard.view(input.shape), weight, bias).to(input.dtype)
    return output.contiguous(memory_format=likely_format(input)), mean, variance


@fused()
def _group_norm_backward(
    grad: Tensor, input: Tensor, weight: Tensor | None, mean: Tensor, variance: Tensor, eps: float
) -> Gradients:
    grad, groups, dims = widen(grad), mean.size(1), _other_dims(input)
    standard, _, _, scale = _standardize(_as_groups(input, groups), [-1], eps)
    weighted = _as_groups(_affine_by_channel(grad, weight, None), groups)
    grad_input = _standardize_backward(weighted, standard, scale, [-1]).reshape(input.shape)
    return grad_input, (grad * standard.reshape(input.shape)).sum(dims), grad.sum(dims)


@_group_norm.joint_gradient("input", "weight", "bias")
def _(
    grad: Tensor,
    input: Tensor,
    weight: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    eps: float,
    *,
    needs: Sequence[bool],
) -> Gradients:
    return _group_norm_backward(grad, input, weight, mean, variance, eps)


@composite(FUNCTION | NN)
def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    cudnn_enabled: bool = True,
) -> Tensor:
    """Normalise each sample over each of `num_groups` equal groups of its channels.

    `cudnn_enabled` asks only for speed.
    """
    if input.ndim < 2 or num_groups < 1 or input.size(1) % num_groups:
        raise RuntimeError(
            f"group_norm: dimension 1 of shape {tuple(input.shape)} does not divide into "
            f"{num_groups} groups"
        )
    _check_parameters("group_norm", input, (input.size(1),), weight=weight, bias=bias)
    return _group_norm(input, num_groups, weight, bias, eps)[0]
