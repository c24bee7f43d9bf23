"""Special functions that a few distributions need, written in operators to spare them SciPy."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Iterable
from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.autograd import Function

LOG_2PI = math.log(2 * math.pi)


def softplus(x: Tensor) -> Tensor:
    """`log(1 + exp(x))`, to full precision everywhere."""
    return -tinytensor.nn.functional.logsigmoid(-x)


def binary_surprise(logits: Tensor, chance: Tensor) -> Tensor:
    """The cross entropy of a coin with these log odds, under one with this chance."""
    odds, target = tinytensor.broadcast_tensors(logits, chance.type_as(logits))
    return tinytensor.nn.functional.binary_cross_entropy_with_logits(odds, target, reduction="none")


def log_beta(a: Tensor, b: Tensor) -> Tensor:
    return a.lgamma() + b.lgamma() - (a + b).lgamma()


def _series(ratios: Iterable[float], x: Tensor) -> Tensor:
    """A power series that starts with 1, from the ratio of each coefficient to the last."""
    *lower, highest = itertools.accumulate(ratios, operator.mul, initial=1.0)
    total = tinytensor.full_like(x, highest)
    for coefficient in reversed(lower):
        total.mul_(x).add_(coefficient)
    return total


class _ScaledBessel(Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(order: int, x: Tensor) -> Tensor:
        small, large = x.clamp(max=20), x.clamp(min=20)
        # The power series (DLMF 10.25.2), and the asymptotic one (DLMF 10.40.1).
        near = _series((1 / (4 * k * (k + order)) for k in range(1, 36)), small.square())
        far = _series((((2 * k - 1) ** 2 - 4 * order) / (8 * k) for k in range(1, 24)), 1 / large)
        near *= (-small).exp() * (small / 2 if order else 1)
        return near.where(x < 20, far / (2 * math.pi * large).sqrt())

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.order, x = inputs
        ctx.save_for_backward(x, output)
        ctx.save_for_forward(x, output)

    @staticmethod
    def jvp(ctx: Any, _: None, tangent: Tensor) -> Tensor:
        return _ScaledBessel.backward(ctx, tangent)[1]

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor]:
        x, result = ctx.saved_tensors
        return None, grad * (scaled_bessel(1 - ctx.order, x) - result * (1 + ctx.order / x))


def scaled_bessel(order: int, x: Tensor) -> Tensor:
    """`exp(-x)` times the modified Bessel function I0 or I1, in float64, for x > 0."""
    return _ScaledBessel.apply(order, x.double())


def gamma_below(shape: Tensor, value: Tensor) -> Tensor:
    """The regularised lower incomplete gamma function."""
    a, x = tinytensor.broadcast_tensors(shape.double(), value.double())
    inside = (x > 0) & x.isfinite() & (a > 0) & a.isfinite()
    edge = x.clamp(0, 1).where(a > 0, math.nan).detach()
    a, x = a.where(inside, 1), x.where(inside, 1)
    # Each expansion is given a harmless argument where the other one applies.
    low = x < a + 1
    near, far = x.where(low, 0), x.where(~low, 4 * a + 4)
    term = series = 1 / a  # DLMF 8.7.1
    base = far + 1 - a  # DLMF 8.9.2, by the method of Lentz
    upper, lower = tinytensor.full_like(a, 1e300), 1 / base
    fraction = lower
    for n in itertools.count(1):
        term = term * near / (a + n)
        series = series + term
        base, weight = base + 2, n * (a - n)
        upper, lower = base + weight / upper, 1 / (base + weight * lower)
        fraction = fraction * upper * lower
        if n % 8 == 0:
            unsettled = (term > 1e-16 * series) | ((upper * lower - 1).abs() > 1e-14)
            if unsettled.is_meta or not unsettled.any():
                break
    front = (a * x.log() - x - a.lgamma()).exp()
    result = (front * series).where(low, 1 - front * fraction).where(inside, edge)
    return result.to(tinytensor.result_type(shape, value))
