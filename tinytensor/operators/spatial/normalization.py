"""Normalising each channel of a sample apart, or by its neighbouring channels."""

from __future__ import annotations

from tinytensor._tensor import Tensor
from tinytensor.operators._precision import widen
from tinytensor.operators.declare import NN, NN_FUNCTIONS, composite
from tinytensor.operators.normalization import (
    _check_parameters,
    _group_norm,
    _move_statistics,
    batch_norm,
)


@composite(NN)
def instance_norm(
    input: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Normalise each channel of each sample over its positions.

    The running statistics move by `momentum` towards the batch's average of those. Without
    `use_input_stats` they are used instead.
    """
    count = input.shape[2:].numel()
    if use_input_stats and count == 1:
        raise ValueError(
            f"instance_norm: needs several positions in a channel, got shape {tuple(input.shape)}"
        )
    _check_parameters(
        "instance_norm", input, (input.size(1),),
        weight=weight, bias=bias, running_mean=running_mean, running_var=running_var,
    )  # fmt: skip
    if not use_input_stats:
        if running_mean is None or running_var is None:
            raise RuntimeError("instance_norm: needs running statistics, or use_input_stats")
        return batch_norm(input.contiguous(), running_mean, running_var, weight, bias, eps=eps)
    if (running_mean is None) != (running_var is None):
        raise ValueError("instance_norm: give both running_mean and running_var, or neither")
    output, mean, variance = _group_norm(
        input.contiguous(), max(input.size(1), 1), weight, bias, eps
    )
    if running_mean is not None and input.numel():
        averages = mean.mean((0, 2)), variance.mean((0, 2))
        _move_statistics(running_mean, running_var, *averages, count, momentum)
    return output


@composite(NN)
def local_response_norm(
    input: Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0
) -> Tensor:
    """Divide by `(k + alpha * m) ** beta`, for the mean square `m` of `size` channels nearby."""
    if input.ndim < 3:
        raise ValueError(f"local_response_norm: needs at least 3 dimensions, got {input.ndim}")
    if size < 1:
        raise RuntimeError(f"local_response_norm: size must be positive, got {size}")
    if input.numel() == 0:
        return input
    values = widen(input)
    squares = NN_FUNCTIONS["pad"]((values * values).flatten(2), (0, 0, size // 2, (size - 1) // 2))
    means = NN_FUNCTIONS["avg_pool2d"](squares, (size, 1), 1).view(input.shape)
    result = values * (means * alpha + k) ** -beta
    return result.to(input.dtype) if input.dtype.is_floating_point else result
