"""Operators of `nn.functional` under PyTorch's top-level names, whose arguments differ."""

from __future__ import annotations

from tinytensor._tensor import Tensor
from tinytensor.operators import normalization
from tinytensor.operators._indices import as_int64
from tinytensor.operators._precision import widen
from tinytensor.operators.declare import (
    FUNCTION,
    NN,
    NN_FUNCTIONS,
    Ints,
    composite,
)
from tinytensor.operators.embedding import _shrink_rows
from tinytensor.operators.spatial import normalization as spatial_normalization

Three = tuple[Tensor, Tensor, Tensor]


@composite(FUNCTION)
def convolution(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    transposed: bool,
    output_padding: Ints,
    groups: int,
) -> Tensor:
    """A convolution or a transposed one, of a batch, over as many dimensions as `weight` has."""
    rank = weight.ndim - 2
    if not 1 <= rank <= 3 or input.ndim != weight.ndim:
        raise RuntimeError(
            f"convolution: needs an input and a weight that both have 3, 4 or 5 dimensions, got "
            f"{tuple(input.shape)} and {tuple(weight.shape)}"
        )
    if transposed:
        convolve = NN_FUNCTIONS[f"conv_transpose{rank}d"]
        return convolve(input, weight, bias, stride, padding, output_padding, groups, dilation)
    if any(output_padding):
        raise RuntimeError("convolution: output_padding is for a transposed convolution")
    return NN_FUNCTIONS[f"conv{rank}d"](input, weight, bias, stride, padding, dilation, groups)


@composite(FUNCTION | NN)
def conv_tbc(input: Tensor, weight: Tensor, bias: Tensor, pad: int = 0) -> Tensor:
    """`conv1d` of (time, batch, channels), with a weight of (taps, channels, filters)."""
    if input.ndim != 3 or weight.ndim != 3:
        raise RuntimeError(
            f"conv_tbc: the input and the weight must be 3-d, got {tuple(input.shape)} and "
            f"{tuple(weight.shape)}"
        )
    result = NN_FUNCTIONS["conv1d"](input.permute(1, 2, 0), weight.permute(2, 1, 0), bias, 1, pad)
    return result.permute(2, 0, 1).contiguous()


@composite(FUNCTION)
def embedding(
    weight: Tensor,
    indices: Tensor,
    padding_idx: int = -1,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    """`nn.functional.embedding` with the table first. A `padding_idx` that is no row means none."""
    padding = padding_idx if 0 <= padding_idx < weight.shape[:1].numel() else None
    return NN_FUNCTIONS["embedding"](indices, weight, padding, None, 2, scale_grad_by_freq, sparse)


@composite(FUNCTION)
def embedding_renorm_(input: Tensor, indices: Tensor, max_norm: float, norm_type: float) -> Tensor:
    """Shrink the rows at `indices`, in place, to a norm of at most `max_norm`."""
    if input.ndim != 2:
        raise RuntimeError(f"embedding_renorm_: needs a matrix, got shape {tuple(input.shape)}")
    _shrink_rows(input, as_int64("embedding_renorm_", indices).flatten(), max_norm, norm_type)
    return input


@composite(FUNCTION)
def batch_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
    cudnn_enabled: bool,
) -> Tensor:
    """`nn.functional.batch_norm` with the weights first. `cudnn_enabled` asks only for speed."""
    running = (running_mean, running_var)
    return normalization.batch_norm(input, *running, weight, bias, training, momentum, eps)


@composite(FUNCTION)
def instance_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    use_input_stats: bool,
    momentum: float,
    eps: float,
    cudnn_enabled: bool,
) -> Tensor:
    """`nn.functional.instance_norm` with the weights first. `cudnn_enabled` asks only for speed."""
    arguments = (running_mean, running_var, weight, bias, use_input_stats, momentum, eps)
    return spatial_normalization.instance_norm(input, *arguments)


def _statistics(input: Tensor, dims: Ints, keepdim: bool = False) -> tuple[Tensor, Tensor]:
    values = widen(input)
    return values.mean(dims, keepdim), values.var(dims, correction=0, keepdim=keepdim)


def _channel_statistics(name: str, input: Tensor) -> tuple[Tensor, Tensor]:
    if input.numel() == 0:
        raise RuntimeError(f"{name}: an input of shape {tuple(input.shape)} has no statistics")
    return _statistics(input.detach(), normalization._other_dims(input))


def _with_statistics(
    output: Tensor, statistics: tuple[Tensor, Tensor], eps: float, weight: Tensor | None
) -> Three:
    dtype = (output if weight is None else weight).dtype
    return output, statistics[0].to(dtype), (statistics[1] + eps).rsqrt().to(dtype)


@composite(FUNCTION)
def native_layer_norm(
    input: Tensor, normalized_shape: Ints, weight: Tensor | None, bias: Tensor | None, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    """`layer_norm`, with the means and the reciprocals of the deviations that it used."""
    output = normalization.layer_norm(input, normalized_shape, weight, bias, eps)
    dims = list(range(-len(normalized_shape), 0))
    return _with_statistics(output, _statistics(input.detach(), dims, True), eps, weight)


@composite(FUNCTION)
def native_group_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    N: int,
    C: int,
    HxW: int,
    group: int,
    eps: float,
) -> tuple[Tensor, Tensor, Tensor]:
    """`group_norm` of the input seen as (N, C, HxW), with its means and reciprocal deviations."""
    output = normalization.group_norm(input.reshape(N, C, HxW), group, weight, bias, eps)
    statistics = _statistics(input.detach().reshape(N, group, C // group * HxW), [2])
    return _with_statistics(output.view(input.shape), statistics, eps, weight)


@composite(FUNCTION)
def native_batch_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
) -> tuple[Tensor, Tensor, Tensor]:
    """`batch_norm`, with the batch's means and reciprocal deviations: empty unless `training`."""
    running = (running_mean, running_var)
    output = normalization.batch_norm(input, *running, weight, bias, training, momentum, eps)
    if not training:
        return _with_statistics(output, (output.new_empty(0), output.new_empty(0)), eps, weight)
    return _with_statistics(output, _channel_statistics("native_batch_norm", input), eps, weight)


@composite(FUNCTION)
def batch_norm_update_stats(
    input: Tensor, running_mean: Tensor | None, running_var: Tensor | None, momentum: float
) -> tuple[Tensor, Tensor]:
    """Each channel's mean and variance, towards which the running ones move by `momentum`."""
    running = {"running_mean": running_mean, "running_var": running_var}
    normalization._check_parameters("batch_norm_update_stats", input, (input.size(1),), **running)
    mean, variance = _channel_statistics("batch_norm_update_stats", input)
    count = len(input) * input.shape[2:].numel()
    if count > 1:
        normalization._move_statistics(running_mean, running_var, mean, variance, count, momentum)
    return mean.to(input.dtype), variance.to(input.dtype)
