"""The gradients of a convolution, for programs that write their own backward pass."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.nn.modules.utils import _single, _Size
from tinytensor.operators import convolution
from tinytensor.operators.declare import Ints

__all__ = [
    "conv1d_input", "conv1d_weight", "conv2d_input", "conv2d_weight", "conv3d_input",
    "conv3d_weight",
]  # fmt: skip


def _window(
    name: str, rank: int, given: Tensor, grad: Tensor, input: Ints, weight: Ints, *settings: Any
) -> Any:
    """`settings` run from the stride to the groups."""
    if len(input) != rank + 2:
        raise RuntimeError(f"{name}: the input must have {rank + 2} dimensions, got {tuple(input)}")
    layout = convolution._result_format(given, given)
    sizes = (input, weight, *settings[:3])
    window = convolution._window(name, *map(_single, sizes), settings[3], layout)
    wanted = (input[0], weight[0], *window.output_size)
    if grad.shape != wanted:
        raise RuntimeError(f"{name}: grad_output must have shape {wanted}, got {tuple(grad.shape)}")
    convolution._check_tensors(name, grad, given, None, weight[0])
    return window


def _make_pair(rank: int) -> tuple[Callable[..., Tensor], Callable[..., Tensor]]:
    def of_input(
        input_size: Ints,
        weight: Tensor,
        grad_output: Tensor,
        stride: _Size = 1,
        padding: _Size = 0,
        dilation: _Size = 1,
        groups: int = 1,
    ) -> Tensor:
        """The gradient of a convolution with these settings, for an input of shape `input_size`."""
        settings = (input_size, weight.shape, stride, padding, dilation, groups)
        window = _window(of_input.__name__, rank, weight, grad_output, *settings)
        return convolution._convolution_input(grad_output, weight.conj(), window)

    def of_weight(
        input: Tensor,
        weight_size: Ints,
        grad_output: Tensor,
        stride: _Size = 1,
        padding: _Size = 0,
        dilation: _Size = 1,
        groups: int = 1,
    ) -> Tensor:
        """The gradient of a convolution with these settings, for a weight of `weight_size`."""
        settings = (input.shape, weight_size, stride, padding, dilation, groups)
        window = _window(of_weight.__name__, rank, input, grad_output, *settings)
        result = convolution._convolution_weight(input.conj(), grad_output, window)
        return result.contiguous(memory_format=window.format)

    of_input.__name__ = of_input.__qualname__ = f"conv{rank}d_input"
    of_weight.__name__ = of_weight.__qualname__ = f"conv{rank}d_weight"
    return of_input, of_weight


conv1d_input, conv1d_weight = _make_pair(1)
conv2d_input, conv2d_weight = _make_pair(2)
conv3d_input, conv3d_weight = _make_pair(3)
