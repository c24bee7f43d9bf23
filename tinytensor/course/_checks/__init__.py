"""The checks of the exercises, one file for each lesson, and what they share.

Each function `check_NAME(work)` is an exercise, numbered in the order of its file. It gets the
student's module, and raises `Wrong` with words that help, or returns a remark or None. It runs in
a process of its own, so it may change the library and need not change it back.
"""

from __future__ import annotations

import reprlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import tinytensor as tt
from tinytensor import Tensor, nn
from tinytensor._intercept import Handler

_short = reprlib.Repr()
_short.maxlist = _short.maxtuple = 16
_short.maxother = 60


class Wrong(BaseException):
    """The answer is wrong. No `except Exception` in the student's code can swallow this."""


class _Trial:
    """`call` is what is being tried, for a failure's first line. As a file, it outlives a crash."""

    file: Path

    @property
    def call(self) -> str:
        return self.file.read_text(encoding="utf-8")

    @call.setter
    def call(self, text: str) -> None:
        self.file.write_text(text, encoding="utf-8")


trial = _Trial()


def expect(condition: object, complaint: str) -> None:
    if not condition:
        raise Wrong(complaint)


def show(value: Any) -> str:
    if not isinstance(value, Tensor):
        return _short.repr(value)
    if value.numel() <= 4:
        return " ".join(repr(value.detach()).split())
    strides = "" if value.is_contiguous() else f", strides {value.stride()}"
    return f"<tensor of shape {tuple(value.shape)}{strides}>"


def call(function: Callable[..., Any], *args: Any) -> Any:
    """Call a function of the student's, which must leave its tensors as they are."""
    trial.call = f"{function.__name__}({', '.join(map(show, args))})"
    before = [(arg, arg.detach().clone()) for arg in args if isinstance(arg, Tensor)]
    result = function(*args)
    for tensor, values in before:
        expect(tt.equal(tensor, values), "changed a tensor that it was given")
    return result


def same(found: Any, wanted: Any, hint: str = "", *, what: str = "the result") -> None:
    """For plain values. A list or an array will do for a tuple."""

    def plain(value: Any) -> Any:
        if isinstance(value, (tuple, list)):
            return [plain(item) for item in value]
        return value.tolist() if isinstance(value, (Tensor, np.ndarray)) else value

    if plain(found) != plain(wanted):
        raise Wrong(f"{what} is {show(found)}, and should be {show(wanted)}\n{hint}".rstrip())


def close(
    found: Any, wanted: Tensor, hint: str = "", *, what: str = "the result", within: float = 1e-4
) -> None:
    """For tensors. `within` is relative to each element, or absolute for those below 1."""
    expect(isinstance(found, Tensor), f"{what} is {show(found)}, and should be a tensor")
    same(tuple(found.shape), tuple(wanted.shape), hint, what=f"the shape of {what}")
    same(found.dtype, wanted.dtype, what=f"the dtype of {what}")
    found, wanted = found.detach().cpu(), wanted.detach().cpu()
    wrong = ~tt.isclose(found, wanted, within, within, equal_nan=True)
    if wrong.any():
        index = tuple(wrong.nonzero()[0].tolist())
        place = f" at {list(index)}" if index else ""
        count = f" ({wrong.sum().item()} of {wrong.numel()} elements differ)" if index else ""
        raise Wrong(
            f"{what} is {found[index].item():.7g}{place}, and should be "
            f"{wanted[index].item():.7g}{count}\n{hint}".rstrip()
        )


def pair(found: Any, of: str) -> tuple[Any, Any]:
    expect(
        isinstance(found, (tuple, list)) and len(found) == 2,
        f"the result is {show(found)}, and should be a pair: {of}",
    )
    return found[0], found[1]


def same_gradients(found: Tensor, wanted: Tensor, hint: str = "", **inputs: Tensor) -> None:
    expect(found.requires_grad, "the result is not on the tape, so no gradient can pass it")
    seed, leaves = tt.randn_like(wanted), list(inputs.values())
    ours = tt.autograd.grad(found, leaves, seed, materialize_grads=True)
    theirs = tt.autograd.grad(wanted, leaves, seed)
    for name, one, two in zip(inputs, ours, theirs, strict=True):
        close(one, two, hint, what=f"the gradient of {name}")


def with_saved(function: Callable[[Tensor], Any], input: Tensor) -> tuple[Any, list[Tensor]]:
    """The result, and the tensors that were saved for backward on the way."""
    saved: list[Tensor] = []

    def note(tensor: Tensor) -> Tensor:
        saved.append(tensor)
        return tensor

    with tt.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        return function(input), saved


def shares_memory(found: Tensor, given: Tensor) -> bool:
    return found.untyped_storage().data_ptr() == given.untyped_storage().data_ptr()


class Rules(Handler):
    """Inside this block, the operators `without` are refused, and so is a result too large."""

    def __init__(self, without: str = "", most_elements: int | None = None) -> None:
        self.without, self.most_elements = without.split(), most_elements

    def handle(self, operator: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        name = operator.name.strip("_")
        expect(name not in self.without, f"uses {name}, which this exercise is to do without")
        result = operator(*args, **kwargs)
        if self.most_elements is not None and isinstance(result, Tensor):
            size = result.untyped_storage().nbytes() // result.element_size()
            expect(
                size <= self.most_elements,
                f"{name} made a tensor of shape {tuple(result.shape)}, and here none may take "
                f"more than {self.most_elements} elements",
            )
        return result


class Spy:
    """Stands in for a function, and counts the calls that it does not decline."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.calls = function, 0

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        result = self.function(*args, **kwargs)
        self.calls += result is not NotImplemented
        return result


def spirals() -> tuple[Tensor, Tensor]:
    """Points on three arms, which no straight lines can tell apart, and the arm of each."""
    arms, radii = tt.arange(150) % 3, tt.linspace(0.2, 2, 150)
    angles = 2 * radii + arms * (2 * tt.pi / 3)
    return tt.stack([radii * angles.cos(), radii * angles.sin()], 1), arms


def perceptron(activation: Callable[[Tensor], Tensor] = tt.tanh) -> nn.Module:
    """A model for `spirals`."""

    class Activation(nn.Module):
        def forward(self, input: Tensor) -> Tensor:
            return activation(input)

    return nn.Sequential(
        nn.Linear(2, 30), Activation(), nn.Linear(30, 30), Activation(), nn.Linear(30, 3)
    )


def train(
    model: nn.Module,
    data: tuple[Tensor, Tensor],
    steps: int,
    *,
    optimizer: Any = None,
    criterion: Callable[[Tensor, Tensor], Tensor] = nn.functional.cross_entropy,
    backward: Callable[[Tensor], object] = Tensor.backward,
) -> str:
    """Train a classifier, insist that it learns, and say how it went."""
    trial.call = f"training a model for {steps} steps"
    optimizer = optimizer or tt.optim.Adam(model.parameters(), 0.02)
    losses = []
    for _ in range(steps):
        optimizer.zero_grad()
        loss = criterion(model(data[0]), data[1])
        backward(loss)
        optimizer.step()
        losses.append(loss.item())
    outcome = f"the loss went from {losses[0]:.2f} to {losses[-1]:.3f}"
    expect(0 <= losses[-1] < min(0.2, losses[0] / 4), f"the model did not learn: {outcome}")
    return outcome
