"""What `zero_grad` does, for modules and optimizers alike."""

from __future__ import annotations

from collections.abc import Iterable

from tinytensor._tensor import Tensor


def clear_gradients(parameters: Iterable[Tensor], set_to_none: bool) -> None:
    for parameter in parameters:
        if set_to_none:
            parameter.grad = None
        elif (grad := parameter.grad) is not None:
            # After backward(create_graph=True) a gradient has a history, which must go too.
            (grad.requires_grad_(False) if grad.is_leaf else grad.detach_()).zero_()
