"""What the built-in optimizers share: the checks of their settings, and the frame of a step."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import tinytensor
from tinytensor._cext.state import thread_state
from tinytensor._tensor import Tensor
from tinytensor._types import SPARSE_LAYOUTS, strided
from tinytensor.autograd import enable_grad
from tinytensor.optim._authoring import _get_scalar_dtype, _use_grad_for_differentiable
from tinytensor.optim.optimizer import Optimizer

State = dict[str, Any]


class Settings(dict[str, Any]):
    """A group's settings as one step takes them.

    A tensor becomes a number, unless the tape needs it or reading it would wait for a device.
    """

    holds_tensors = False

    def __init__(self, group: Mapping[str, Any]) -> None:
        super().__init__(group)
        for name, value in group.items():
            if isinstance(value, Tensor):
                self[name] = self._operand(value)
            elif name == "betas":
                self[name] = [self._operand(b) if isinstance(b, Tensor) else b for b in value]

    def _operand(self, value: Tensor) -> Any:
        if value.numel() != 1:  # a note of the user's, and no setting of ours
            return value
        if value.is_cpu and not (value.requires_grad and thread_state().grad_enabled):
            return value.item()
        self.holds_tensors = True
        return value.squeeze()

    def run(self, rule: Any, tensors: Sequence[Any], *numbers: Any) -> None:
        """Call a fused step. Each part of a complex parameter is a parameter of its own."""
        if tensors[0].dtype.is_complex:
            tensors = [None if t is None else tinytensor.view_as_real(t) for t in tensors]
        (rule.decompose if self.holds_tensors else rule)(*tensors, *numbers)

    def decay_and_shrink(self) -> tuple[Any, Any]:
        """The weight decay that joins the gradient, and the factor that applies decoupled decay."""
        decay = self["weight_decay"]
        return (0, 1 - self["lr"] * decay) if self["decoupled_weight_decay"] else (decay, 1)


def host_number(value: Any) -> Tensor:
    """A tensor, because checkpoints hold one. It stays on the cpu, where it is cheap to read."""
    number = value.item() if isinstance(value, Tensor) else value
    return tinytensor.full((), number, dtype=_get_scalar_dtype(), device="cpu")


def start(state: State, parameter: Tensor, *names: str) -> None:
    """Give a new state its step count, and zeros under each name."""
    state["step"] = host_number(0)
    state.update({name: tinytensor.zeros_like(parameter) for name in names})


def count_step(state: State) -> Any:
    """The number of this step, from 1."""
    count = state["step"]
    return (count.detach() if count.requires_grad else count).add_(1).item()


def stored_part(grad: Tensor, maximize: bool) -> tuple[tuple[Tensor, ...], Tensor]:
    """An index of the distinct places that a sparse gradient stores, and its values there."""
    entries = grad.to_sparse().coalesce()
    return tuple(entries.indices()), -entries.values() if maximize else entries.values()


def _check_layouts(kind: type[SeparableOptimizer], grads: Iterable[Tensor | None]) -> None:
    """Before any parameter changes."""
    for grad in () if kind._takes_sparse else grads:
        if grad is not None and grad.layout is not strided and grad.layout in SPARSE_LAYOUTS:
            raise RuntimeError(
                f"{kind.__name__}: does not support sparse gradients; use SparseAdam or SGD"
            )


def check_not_negative(optimizer: Optimizer, **settings: Any) -> None:
    for name, value in settings.items():
        if (isinstance(value, Tensor) and value.numel() != 1) or not value >= 0:
            raise ValueError(
                f"{type(optimizer).__name__}: {name} must be one number, 0 or more, got {value}"
            )


def check_betas(optimizer: Optimizer, betas: Sequence[Any]) -> None:
    sized = all(not isinstance(beta, Tensor) or beta.numel() == 1 for beta in betas)
    if len(betas) != 2 or not sized or not all(0 <= beta < 1 for beta in betas):
        name = type(optimizer).__name__
        raise ValueError(f"{name}: betas must be two numbers in [0, 1), got {betas}")


class SeparableOptimizer(Optimizer):
    """An optimizer that updates each parameter on its own, in `_update`.

    `foreach`, `fused` and `capturable` pick among PyTorch's implementations of one result. They are
    kept in the groups, and every step here is fused and never waits for the device. With
    `differentiable`, a step is recorded on the tape.
    """

    _takes_sparse = False  # whether `_update` can be given a sparse gradient

    @staticmethod
    def _update(parameter: Tensor, grad: Tensor, state: State, settings: Settings) -> None:
        """Take one step. `state` is empty before the first."""
        raise NotImplementedError

    @_use_grad_for_differentiable
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update each parameter that has a gradient. Runs `closure` first and returns its loss."""
        loss = None if closure is None else enable_grad()(closure)()
        update, states = self._update, self.state
        for group in self.param_groups:
            _check_layouts(type(self), [parameter.grad for parameter in group["params"]])
        for group in self.param_groups:
            settings = Settings(group)
            for parameter in group["params"]:
                if (grad := parameter.grad) is None:
                    continue
                state = states.get(parameter, {})
                update(parameter, grad, state, settings)
                if state:
                    states[parameter] = state
        return loss

    def __setstate__(self, state: dict[str, Any]) -> None:
        newer = dict(state.get("defaults") or self.defaults)
        super().__setstate__(state)
        for group in self.param_groups:  # an older checkpoint lacks the newer settings
            group |= newer | group
        for entry in self.state.values():  # and holds plain numbers
            for name in self._host_state:
                if (
                    isinstance(entry, dict)
                    and name in entry
                    and not isinstance(entry[name], Tensor)
                ):
                    entry[name] = host_number(entry[name])


def step_lists(kind: type[SeparableOptimizer], arguments: State, **states: list[Any]) -> None:
    """One step of an optimizer's functional form, which keeps each kind of state in a list.

    `arguments` are all that the function was given.
    """
    if arguments.get("grad_scale") is not None or arguments.get("found_inf") is not None:
        raise NotImplementedError(f"{kind.__name__}: takes no grad_scale; unscale the gradients")
    _check_layouts(kind, arguments["grads"])
    settings = Settings(arguments | {"betas": (arguments.get("beta1"), arguments.get("beta2"))})
    pairs = zip(arguments["params"], arguments["grads"], strict=True)
    for place, (parameter, grad) in enumerate(pairs):
        given = {name: items[place] for name, items in states.items() if items}
        kind._update(parameter, grad, state := dict(given), settings)
        for name, old in given.items():
            if old is None or old.layout is not strided:
                states[name][place] = state[name]
            elif old is not state[name]:
                old.copy_(state[name])
