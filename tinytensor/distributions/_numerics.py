"""Special functions that a few distributions need, written in operators to spare them SciPy."""

from __future__ import annotations

import itertools
import math

import tinytensor
from tinytensor._tensor import Tensor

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


def scaled_bessel(order: int, x: Tensor) -> Tensor:
    """`exp(-x)` times the modified Bessel function of the first kind, in float64, for x > 0."""
    x = x.double()
    small, large = x.clamp(max=20), x.clamp(min=20)
    quarter, near = small * small / 4, tinytensor.ones_like(x)
    for k in range(40, 0, -1):  # the power series, DLMF 10.25.2
        near = 1 + near * quarter / (k * (k + order))
    far = tinytensor.ones_like(x)
    for k in range(24, 0, -1):  # the asymptotic one, DLMF 10.40.1
        far = 1 + far * (((2 * k - 1) ** 2 - 4 * order**2) / (8 * k)) / large
    near = near * (small / 2) ** order * (-small).exp()
    return near.where(x < 20, far / (2 * math.pi * large).sqrt())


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
