"""Lesson 4: the tape.

To check your work: python -m tinytensor.course check . 4
"""

from collections.abc import Callable
from typing import Any

from tinytensor import Tensor, autograd


def numerical_gradient(function: Callable[[Tensor], Tensor], input: Tensor) -> Tensor:
    """4.1  The gradient of a scalar function of a float64 tensor, without the tape.

    Move one element at a time by 1e-6, up and down. Leave `input` as you found it.
    """
    raise NotImplementedError


def matmul_rule(grad: Tensor, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """4.2  The gradients of two matrices, given `grad`, the gradient of `first @ second`."""
    raise NotImplementedError


def softmax_rule(grad: Tensor, result: Tensor) -> Tensor:
    """4.3  The gradient of `input`, given `result = input.softmax(-1)` and the gradient of that.

    In one row, d result[i] / d input[j] is `result[i] * ((i == j) - result[j])`. Multiply `grad`
    by that matrix on paper, so that your code need not build it.
    """
    raise NotImplementedError


class Swish(autograd.Function):
    """4.4  `input * sigmoid(input)` as one node, which saves one tensor and no more.

    Use `ctx.save_for_backward` and `ctx.saved_tensors`.
    """

    @staticmethod
    def forward(ctx: Any, input: Tensor) -> Tensor:
        raise NotImplementedError

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        raise NotImplementedError


def backward(loss: Tensor) -> None:
    """4.5  Your own `loss.backward()` for a scalar, on the library's real tape.

    Start at `loss.grad_fn`, and run each node once, under `no_grad`. All that you need is:

        node.order                  lower for a node that was made later
        node.apply([grad], None)    a gradient for each edge; a leaf's node fills `.grad` instead
        node.edges                  an edge for each input, or None if it needs no gradient
        edge.node, edge.shape       where the gradient goes, and the shape that it must have there

    Every node here has one output. The graph may be thousands of nodes deep.

    4.6 has no code of its own: it trains a model with your `Swish` and your `backward`.
    """
    raise NotImplementedError
