"""Shows hooks the gradients that enter and leave one call of a module.

The call's inputs pass through one node that changes nothing, and its outputs through another.
Backward reaches the second before any of the module's own nodes, and the first after all of them.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.autograd import Function, is_grad_enabled
from tinytensor.nn.modules._global_hooks import Hook

_Grads = tuple[Tensor | None, ...]


class BackwardHookFunction(Function):
    """Passes on its values, and sends their gradients through `watch` on the way back."""

    @staticmethod
    def forward(watch: Callable[[_Grads], _Grads], fills: bool, *values: Any) -> Any:
        return values

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], outputs: tuple[Any, ...]) -> None:
        ctx.watch, fills, *values = inputs
        ctx.set_materialize_grads(fills)
        pairs = zip(values, outputs, strict=True)
        ctx.mark_non_differentiable(
            *(y for x, y in pairs if isinstance(x, Tensor) and not x.requires_grad)
        )

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        return None, None, *ctx.watch(grads)

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        return tangents[2:]

    @staticmethod
    def vmap(info: Any, in_dims: tuple[Any, ...], *args: Any) -> Any:
        """A backward pass from outside the `vmap` shows the hooks whole batches."""
        return BackwardHookFunction.apply(*args), in_dims[2:]


def _live(value: object) -> bool:
    return isinstance(value, Tensor) and value.requires_grad and is_grad_enabled()


class WatchedCall:
    def __init__(self, module: Any, pre_hooks: Sequence[Hook], hooks: Sequence[Hook]) -> None:
        self.module, self.pre_hooks, self.hooks = module, pre_hooks, hooks
        self.grad_output: _Grads | None = None

    def enter(self, args: tuple[Any, ...]) -> tuple[Any, ...]:
        self.count, self.has_live_input = len(args), any(map(_live, args))
        return BackwardHookFunction.apply(self.after, True, *args) if self.has_live_input else args

    def leave(self, result: Any) -> Any:
        if not isinstance(result, (Tensor, tuple)):
            warnings.warn(
                f"{self.module._get_name()}: backward hooks need a tensor or a tuple as the "
                f"result, got {type(result).__name__}",
                stacklevel=3,
            )
        outputs = result if isinstance(result, tuple) else (result,)
        if not any(map(_live, outputs)):
            return result
        outputs = BackwardHookFunction.apply(self.before, False, *outputs)
        return tuple.__new__(type(result), outputs) if isinstance(result, tuple) else outputs[0]

    def before(self, grads: _Grads) -> _Grads:
        for hook in self.pre_hooks:
            grads = self.checked(grads, hook(self.module, grads))
        self.grad_output = grads
        no_inputs = (None,) * self.count
        if not self.has_live_input and any(grad is not None for grad in self.after(no_inputs)):
            raise RuntimeError(
                f"{self.module._get_name()}: a hook gave a gradient that no input needs"
            )
        return grads

    def after(self, grads: _Grads) -> _Grads:
        grad_output, self.grad_output = self.grad_output, None
        if grad_output is None:  # the gradient did not come through the outputs
            return grads
        for hook in self.hooks:
            grads = self.checked(grads, hook(self.module, grads, grad_output))
        return grads

    def checked(self, old: _Grads, new: Sequence[Any] | None) -> _Grads:
        if new is not None and len(new) != len(old):
            raise RuntimeError(
                f"{self.module._get_name()}: a backward hook was given {len(old)} gradients and "
                f"returned {len(new)}"
            )
        return old if new is None else tuple(new)
