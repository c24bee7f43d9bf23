"""Lesson 3: reductions and rounding."""

from __future__ import annotations

import math
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np

import tinytensor as tt
from tinytensor import Tensor, nn
from tinytensor.course._checks import (
    Rules,
    Spy,
    Wrong,
    call,
    close,
    expect,
    perceptron,
    same,
    same_gradients,
    show,
    spirals,
    train,
)

_READY_MADE = "logsumexp logaddexp logcumsumexp softmax log_softmax cross_entropy"


class _Single:
    """A float32 that knows how many additions deep it lies."""

    def __init__(self, value: float, depth: int = 0) -> None:
        self.value, self.depth = float(np.float32(value)), depth

    def __add__(self, other: Any) -> _Single:
        other = other if isinstance(other, _Single) else _Single(other)
        if self.value == 0 or other.value == 0:  # exact, so it does not count
            return other if self.value == 0 else self
        return _Single(self.value + other.value, max(self.depth, other.depth) + 1)

    __radd__ = __add__

    def __neg__(self) -> _Single:
        return _Single(-self.value, self.depth)

    def __sub__(self, other: Any) -> _Single:
        return self + -other

    def __rsub__(self, other: Any) -> _Single:
        return -self + other

    def __float__(self) -> float:
        raise Wrong("turns a number into a float64; use only + and - on the numbers given")

    def __repr__(self) -> str:
        return f"{self.value:.7g}"


def _total(function: Any, values: Sequence[float]) -> _Single:
    found = call(function, [_Single(value) for value in values])
    expect(isinstance(found, _Single), f"returned {show(found)}, and not a sum of the numbers")
    return found


def check_pairwise_sum(work: ModuleType) -> None:
    for count in (1, 2, 4, 3, 7, 8, 1000):
        found = _total(work.pairwise_sum, list(range(1, count + 1)))
        same(found.value, count * (count + 1) / 2, "Is every item used once, an odd one too?")
        depth = math.ceil(math.log2(count))
        expect(
            found.depth <= depth,
            f"the total is right, but one of the {count} items passed through {found.depth} "
            f"additions, and a balanced tree needs only {depth}",
        )


def check_kahan_sum(work: ModuleType) -> None:
    same(_total(work.kahan_sum, [5]).value, 5)
    same(_total(work.kahan_sum, [1, 2, 3, 4]).value, 10)
    hint = "2**24 + 1 rounds to 2**24. Keep the 1 that was lost, and add it to the next item."
    same(_total(work.kahan_sum, [2**24] + [1] * 100).value, 2**24 + 100, hint)
    found, wanted = _total(work.kahan_sum, [0.1] * 10_000).value, 10_000 * _Single(0.1).value
    expect(abs(found - wanted) < 2e-4, f"the result is {found:.8g}, and should be {wanted:.8g}")


def check_merge_moments(work: ModuleType) -> None:
    def moments(values: Tensor) -> tuple[int, Tensor, Tensor]:
        mean = values.double().mean()
        return len(values), mean.float(), (values - mean).square().sum().float()

    for first, second, hint in [
        (tt.tensor([1.0, 3]), tt.tensor([0.0, 4]), "These lists have the same mean."),
        (tt.tensor([1.0, 3]), tt.tensor([7.0, 9]), "Both lists are now measured from a new mean."),
        (tt.randn(5), tt.randn(50) + 3, "The longer list weighs more."),
        (tt.randn(40) + 1e4, tt.randn(60) + 1e4 + 1, "Squares of large means cancel badly."),
    ]:
        found = call(work.merge_moments, moments(first), moments(second))
        expect(isinstance(found, tuple) and len(found) == 3, "should return (count, mean, squares)")
        count, mean, squares = moments(tt.cat([first, second]))
        same(found[0], count, what="the count")
        close(found[1], mean, hint, what="the mean", within=1e-6)
        close(found[2], squares, hint, what="the sum of squares", within=2e-3)


def check_logsumexp(work: ModuleType) -> None:
    inf = math.inf
    for input, dim, hint in [
        (tt.randn(3, 3), 1, "The maximum needs `keepdim` to broadcast, and the result has none."),
        (tt.randn(2, 3, 4), 0, "Any dimension may be the one."),
        (tt.tensor([[1000.0, 1000]]), 1, "exp overflows: subtract the maximum, and add it back."),
        (tt.tensor([[500.0, 499], [-500, -501]]), -1, "Each row needs its own maximum."),
        (tt.tensor([[0, -inf], [-inf, -inf]]), 1, "-inf - -inf is nan. Shift such a row by 0."),
    ]:
        with Rules(without=_READY_MADE):
            found = call(work.logsumexp, input, dim)
        close(found, input.logsumexp(dim), hint)


def check_cross_entropy(work: ModuleType) -> str:
    work.logsumexp = spy = Spy(work.logsumexp)  # type: ignore[attr-defined]
    targets = tt.tensor([2, 0, 1, 1, 3])
    for scale, hint in [
        (1, "It is the mean of logsumexp(row) - row[target]. Mind the shapes when you subtract."),
        (300, "A probability rounds to 0 here. Never leave the logarithms."),
    ]:
        logits = (scale * tt.randn(5, 4)).requires_grad_()
        with Rules(without=_READY_MADE):
            found = call(work.cross_entropy, logits, targets)
        wanted = nn.functional.cross_entropy(logits, targets)
        close(found, wanted, hint)
        same_gradients(found, wanted, logits=logits)
    expect(spy.calls, "the values are right, but your logsumexp was never called")
    model = perceptron()
    outcome = train(
        model,
        spirals(),
        150,
        optimizer=tt.optim.Adam(model.parameters(), 0.005),
        criterion=lambda logits, targets: work.cross_entropy(300 * logits, targets),
    )
    return f"with your loss function, {outcome}"
