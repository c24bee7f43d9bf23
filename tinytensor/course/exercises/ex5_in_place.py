"""Lesson 5: in-place writes and version counters.

To check your work: python -m tinytensor.course check . 5
"""

from collections.abc import Iterable
from typing import Any

import tinytensor as tt
from tinytensor import Tensor


class Saved:
    """5.1  Keeps a tensor for later without copying it, and notices if it is written to."""

    def __init__(self, tensor: Tensor) -> None:
        raise NotImplementedError

    def unpack(self) -> Tensor:
        """The tensor. Raise RuntimeError if there has been a write since it was saved."""
        raise NotImplementedError


def recurrence(inputs: Tensor, weight: Tensor) -> Tensor:
    """5.2  Every state of a recurrent network, from (steps, width) and (width, width).

    The values are right, but backward fails. Find out why, and repair it. Silencing the error with
    `.data` or `detach` is no repair: the gradients must be right.
    """
    states = tt.zeros(len(inputs) + 1, len(weight))
    for step in range(len(inputs)):
        states[step + 1] = tt.tanh(states[step] @ weight + inputs[step])
    return states[1:]


def write_rule(grad: Tensor, old: Tensor, index: Any, factor: Tensor) -> tuple[Tensor, Tensor]:
    """5.3  The gradients of `old` and `factor`, by hand, given the gradient of `new` in

        new = old.clone()
        new[index] *= factor

    `index` holds integers and slices, and `factor` has the shape of `new[index]`.
    """
    raise NotImplementedError


class LeakyInPlace(tt.autograd.Function):
    """5.4  Multiplies the negative elements by 0.1, in the input's own memory.

    Tell the tape of the write with `ctx.mark_dirty`. Save no copy and no mask: the result alone
    says all that backward needs.
    """

    @staticmethod
    def forward(ctx: Any, input: Tensor) -> Tensor:
        raise NotImplementedError

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        raise NotImplementedError


class Momentum(tt.optim.Optimizer):
    """5.5  Gradient descent with momentum. For each parameter that has a gradient:

        velocity = momentum * velocity + grad        (it starts at zero)
        parameter = parameter - lr * velocity

    Write to the parameter in place, and so that its version counter moves.

    5.6 has no code of its own: it trains a model with your `LeakyInPlace` and your `Momentum`.
    """

    def __init__(self, params: Iterable[Tensor], lr: float, momentum: float) -> None:
        super().__init__(params, {"lr": lr, "momentum": momentum})

    def step(self, closure: None = None) -> None:  # type: ignore[override]
        """Each dict in `self.param_groups` has "params", "lr" and "momentum".

        `self.state[parameter]` is a dict for you to keep the velocity in.
        """
        raise NotImplementedError
