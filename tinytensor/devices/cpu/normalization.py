"""Layer, batch and group normalisation, for float32.

Where a variance overflows, a kernel declines the call: the composite measures in a larger unit.
"""

from __future__ import annotations

from collections.abc import Sequence

from tinytensor._cext.layout import likely_format
from tinytensor._cext.simd import columns
from tinytensor._cext.simd.normalization import LAYER_ROWS_PER_SUM, normalize, overflowed
from tinytensor._cext.transfer import duplicate
from tinytensor._tensor import Tensor
from tinytensor._types import contiguous_format
from tinytensor.devices.cpu.kernels import all_float32, dense, kernel, new_like

Three = tuple[Tensor, Tensor, Tensor]


@kernel
def layer_norm(input: Tensor, weight: Tensor | None, bias: Tensor | None, eps: float) -> Three:
    if not all_float32(input, weight, bias):
        return NotImplemented
    rows = (*input.shape[:-1], 1)
    output, mean, variance = new_like(input), new_like(input, rows), new_like(input, rows)
    normalize("layer", output, dense(input), dense(weight), dense(bias), mean, variance, eps)
    return NotImplemented if overflowed(variance) else (output, mean, variance)


@kernel
def layer_norm_backward(
    grad: Tensor,
    input: Tensor,
    weight: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    eps: float,
    needs: Sequence[bool],
) -> tuple[Tensor, Tensor | None, Tensor | None]:
    """The tape adds up the partial sums that this returns for the weight and the bias."""
    if not all_float32(grad, input, weight) or overflowed(variance):
        return NotImplemented
    sums = (-(-mean.numel() // LAYER_ROWS_PER_SUM), input.size(-1))
    grad_input, grad_weight, grad_bias = new_like(input), None, None
    if weight is not None or needs[2]:
        grad_weight, grad_bias = new_like(input, sums), new_like(input, sums)
    normalize(
        "layer", grad_input, dense(input), dense(weight), None, mean, variance, eps,
        gradients=(dense(grad), grad_weight, grad_bias),
    )  # fmt: skip
    return grad_input, grad_weight, grad_bias


def _has_planes(input: Tensor) -> bool:
    """Whether a channel lies in runs. Otherwise the channels are last, and fill the lanes."""
    return likely_format(input) is contiguous_format and input.shape[2:].numel() > 1


def _column_means(input: Tensor, center: Tensor, other: Tensor | None = None) -> tuple[Tensor, ...]:
    rows = input.numel() // len(center)
    parts = new_like(input, (-(-rows // columns.ROWS_PER_SUM), 2, len(center)))
    columns.partial_sums(parts, input, center, other)
    return parts.sum(0).div_(rows).unbind(0)


def _column_statistics(input: Tensor) -> tuple[Tensor, Tensor]:
    """Measuring from the first position makes the mean of a constant channel exact."""
    first = input.as_strided((input.size(1),), (1,)).nan_to_num(0, 0, 0)
    mean = first + _column_means(input, first)[0]
    drift, square = _column_means(input, mean)
    return mean + drift, square.addcmul(drift, drift, value=-1).clamp_(min=0)


@kernel
def batch_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    given_mean: Tensor | None,
    given_variance: Tensor | None,
    eps: float,
) -> Three:
    if not all_float32(input, weight, bias, given_mean, given_variance):
        return NotImplemented
    layout, channels = likely_format(input), (input.size(1),)
    input, output = input.contiguous(memory_format=layout), new_like(input, None, layout)
    mean = new_like(input, channels) if given_mean is None else duplicate(given_mean)
    variance = new_like(input, channels) if given_variance is None else duplicate(given_variance)
    if _has_planes(input):
        normalize(
            "batch", output, input, dense(weight), dense(bias), mean, variance, eps,
            own_statistics=given_mean is None,
        )  # fmt: skip
    else:
        if given_mean is None:
            mean, variance = _column_statistics(input)
        scale = (variance + eps).rsqrt_()
        gain = scale if weight is None else scale.mul_(weight)
        offset = mean.new_zeros(channels) if bias is None else dense(bias)
        columns.combine(output, input, mean, gain, offset)
    return NotImplemented if overflowed(variance) else (output, mean, variance)


@kernel
def batch_norm_backward(
    grad: Tensor,
    input: Tensor,
    weight: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    from_batch: bool,
    eps: float,
    needs: Sequence[bool],
) -> Three:
    if not all_float32(grad, input, weight, mean, variance) or overflowed(variance):
        return NotImplemented
    layout = likely_format(input)
    grad, input = grad.contiguous(memory_format=layout), input.contiguous(memory_format=layout)
    grad_input = new_like(input, None, layout)
    if _has_planes(input):
        grad_weight, grad_bias = new_like(mean), new_like(mean)
        normalize(
            "batch", grad_input, input, dense(weight), None, mean, variance, eps,
            own_statistics=from_batch, gradients=(grad, grad_weight, grad_bias),
        )  # fmt: skip
        return grad_input, grad_weight, grad_bias
    plain, centered = _column_means(input, mean, grad)
    scale = (variance + eps).rsqrt_()
    gain, standard = scale if weight is None else scale * weight, centered * scale
    moves = -gain if from_batch else gain.new_zeros(len(gain))  # given statistics do not move
    columns.combine(grad_input, input, mean, moves * standard * scale, moves * plain, grad, gain)
    rows = input.numel() // len(mean)
    return grad_input, standard * rows, plain * rows


@kernel
def group_norm(
    input: Tensor, groups: int, weight: Tensor | None, bias: Tensor | None, eps: float
) -> Three:
    if not all_float32(input, weight, bias):
        return NotImplemented
    parts = (len(input), groups, 1)
    output, mean, variance = new_like(input), new_like(input, parts), new_like(input, parts)
    normalize("group", output, dense(input), dense(weight), dense(bias), mean, variance, eps)
    if overflowed(variance):
        return NotImplemented
    return output.contiguous(memory_format=likely_format(input)), mean, variance


@kernel
def group_norm_backward(
    grad: Tensor, input: Tensor, weight: Tensor | None, mean: Tensor, variance: Tensor, eps: float
) -> Three:
    """The tape adds up the gradients of the weight and the bias over the samples."""
    if not all_float32(grad, input, weight) or overflowed(variance):
        return NotImplemented
    result, sums = new_like(input), input.shape[:2]
    gradients = dense(grad), new_like(input, sums), new_like(input, sums)
    normalize(
        "group", result, dense(input), dense(weight), None, mean, variance, eps, gradients=gradients
    )
    return result, gradients[1], gradients[2]
