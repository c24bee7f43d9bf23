"""Layer and batch normalisation, for float32."""

from __future__ import annotations

from collections.abc import Sequence

from tinytensor._cext.layout import likely_format
from tinytensor._cext.simd.normalization import LAYER_ROWS_PER_SUM, normalize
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
    normalize(
        output, dense(input), dense(weight), dense(bias), mean, variance, eps, by_channel=False
    )
    return output, mean, variance


@kernel
def layer_norm_backward(
    grad: Tensor,
    input: Tensor,
    weight: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    eps: float,
    needs: Sequence[bool],
) -> Three:
    """The tape adds up the partial sums that this returns for the weight and the bias."""
    if not all_float32(grad, input, weight):
        return NotImplemented
    sums = (-(-mean.numel() // LAYER_ROWS_PER_SUM), input.size(-1))
    grad_input, grad_weight, grad_bias = (
        new_like(input),
        new_like(input, sums),
        new_like(input, sums),
    )
    normalize(
        grad_input, dense(input), dense(weight), None, mean, variance, eps,
        by_channel=False, gradients=(dense(grad), grad_weight, grad_bias),
    )  # fmt: skip
    return grad_input, grad_weight, grad_bias


def _has_planes(input: Tensor) -> bool:
    """Whether a channel lies in runs that fill some lanes. If not, the composite is as fast."""
    return likely_format(input) is contiguous_format and input.shape[2:].numel() > 1


@kernel
def batch_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    given_mean: Tensor | None,
    given_variance: Tensor | None,
    eps: float,
) -> Three:
    if not (all_float32(input, weight, bias, given_mean, given_variance) and _has_planes(input)):
        return NotImplemented
    output, channels = new_like(input), (input.size(1),)
    mean = new_like(input, channels) if given_mean is None else duplicate(given_mean)
    variance = new_like(input, channels) if given_variance is None else duplicate(given_variance)
    normalize(
        output, dense(input), dense(weight), dense(bias), mean, variance, eps,
        by_channel=True, own_statistics=given_mean is None,
    )  # fmt: skip
    return output, mean, variance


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
    if not (all_float32(grad, input, weight, mean, variance) and _has_planes(input)):
        return NotImplemented
    grad_input, grad_weight, grad_bias = new_like(input), new_like(mean), new_like(mean)
    normalize(
        grad_input, dense(input), dense(weight), None, mean, variance, eps, by_channel=True,
        own_statistics=from_batch, gradients=(dense(grad), grad_weight, grad_bias),
    )  # fmt: skip
    return grad_input, grad_weight, grad_bias
