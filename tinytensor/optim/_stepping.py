"""What the built-in optimizers share: the checks of their settings, and the frame of a step."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tinytensor._cext.state import thread_state
from tinytensor._tensor import Tensor
from tinytensor.autograd import enable_grad
from tinytensor.optim.optimizer import Optimizer


class GroupwiseOptimizer(Optimizer):
    """An optimizer that updates each group on its own, in `_update`.

    `foreach` and `fused` pick among PyTorch's implementations of one result. They are kept in the
    groups, and every step here is fused. With `differentiable`, a step is recorded on the tape.
    """

    def _update(self, group: dict[str, Any]) -> None:
        raise NotImplementedError

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update each parameter that has a gradient. Runs `closure` first and returns its loss."""
        loss = None if closure is None else enable_grad()(closure)()
        state = thread_state()
        outside, state.grad_enabled = state.grad_enabled, self.defaults["differentiable"]
        try:
            for group in self.param_groups:
                self._update(group)
        finally:
            state.grad_enabled = outside
        return loss

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for group in self.param_groups:  # an older checkpoint lacks the newer settings
            group |= self.defaults | group

    def _check_not_negative(self, **settings: Any) -> None:
        for name, value in settings.items():
            if (isinstance(value, Tensor) and value.numel() != 1) or not value >= 0:
                raise ValueError(
                    f"{type(self).__name__}: {name} must be one number, 0 or more, got {value}"
                )


def operands(*settings: Any) -> list[Any]:
    """Settings as a step takes them: a tensor becomes a number, unless the tape needs it."""
    return [_operand(value) if isinstance(value, Tensor) else value for value in settings]


def _operand(value: Tensor) -> Any:
    return value.squeeze() if value.requires_grad and thread_state().grad_enabled else value.item()
