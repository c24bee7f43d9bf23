"""Transforms of each number on its own."""

from __future__ import annotations

import math
from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.distributions import constraints
from tinytensor.distributions._numerics import softplus
from tinytensor.distributions.transforms._base import Shape, Transform, ValueTransform, widened
from tinytensor.distributions.utils import (
    _sum_rightmost,
    broadcast_all,
)


def _inside_unit(y: Tensor) -> Tensor:
    limits = tinytensor.finfo(y.dtype)
    return y.clamp(limits.tiny, 1 - limits.eps)


def _broadcast_shape(shape: Shape, *parameters: Any) -> Shape:
    return tinytensor.broadcast_shapes(shape, *(getattr(p, "shape", ()) for p in parameters))


class ExpTransform(ValueTransform):
    """`exp(x)`."""

    domain, codomain, bijective, sign = constraints.real, constraints.positive, True, 1

    def _call(self, x: Tensor) -> Tensor:
        return x.exp()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return x


class SoftplusTransform(ValueTransform):
    """`log(1 + exp(x))`."""

    domain, codomain, bijective, sign = constraints.real, constraints.positive, True, 1

    def _call(self, x: Tensor) -> Tensor:
        return softplus(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return y + (-(-y).expm1()).log()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return -softplus(-x)


class SigmoidTransform(ValueTransform):
    """`sigmoid(x)`, kept away from 0 and 1."""

    domain, codomain, bijective, sign = constraints.real, constraints.unit_interval, True, 1

    def _call(self, x: Tensor) -> Tensor:
        return _inside_unit(x.sigmoid())

    def _inverse(self, y: Tensor) -> Tensor:
        return _inside_unit(y).logit()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return -softplus(x) - softplus(-x)


class TanhTransform(ValueTransform):
    """`tanh(x)`. Where that rounds to 1 only a cache can undo it, so prefer `cache_size=1`."""

    domain, codomain, bijective, sign = constraints.real, constraints.interval(-1.0, 1.0), True, 1

    def _call(self, x: Tensor) -> Tensor:
        return x.tanh()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.atanh()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return math.log(4) - 2 * (x + softplus(-2 * x))


class AbsTransform(ValueTransform):
    """`abs(x)`."""

    domain, codomain = constraints.real, constraints.positive

    def _call(self, x: Tensor) -> Tensor:
        return x.abs()

    def _inverse(self, y: Tensor) -> Tensor:
        return y


class PowerTransform(ValueTransform):
    """`x ** exponent`."""

    domain, codomain, bijective = constraints.positive, constraints.positive, True

    def __init__(self, exponent: Tensor | float, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        (self.exponent,) = broadcast_all(exponent)

    def _parameters(self) -> tuple[Any, ...]:
        return (self.exponent,)

    @property
    def sign(self) -> Any:
        return self.exponent.sign()

    def _call(self, x: Tensor) -> Tensor:
        return x**self.exponent

    def _inverse(self, y: Tensor) -> Tensor:
        return y ** (1 / self.exponent)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return (y / x * self.exponent).abs().log()

    def forward_shape(self, shape: Shape) -> Shape:
        return _broadcast_shape(shape, self.exponent)

    inverse_shape = forward_shape


class AffineTransform(ValueTransform):
    """`loc + scale * x`. The last `event_dim` dimensions count as one event."""

    bijective = True
    domain = codomain = constraints.dependent_property(
        lambda self: widened(constraints.real, self._event_dim), is_discrete=False
    )

    def __init__(
        self, loc: Tensor | float, scale: Tensor | float, event_dim: int = 0, cache_size: int = 0
    ) -> None:
        super().__init__(cache_size)
        self.loc, self.scale, self._event_dim = loc, scale, event_dim

    def _parameters(self) -> tuple[Any, ...]:
        return self.loc, self.scale

    @property
    def sign(self) -> Any:
        scale = self.scale
        return scale.sign() if isinstance(scale, Tensor) else int(scale > 0) - int(scale < 0)

    def _call(self, x: Tensor) -> Tensor:
        return self.loc + self.scale * x

    def _inverse(self, y: Tensor) -> Tensor:
        return (y - self.loc) / self.scale

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        if isinstance(self.scale, Tensor):
            each = self.scale.abs().log().expand(_broadcast_shape(x.shape, self.scale))
        else:
            each = tinytensor.full_like(x, math.log(abs(self.scale)))
        return _sum_rightmost(each, self._event_dim)

    def forward_shape(self, shape: Shape) -> Shape:
        return _broadcast_shape(shape, self.loc, self.scale)

    inverse_shape = forward_shape


class CumulativeDistributionTransform(Transform):
    """`distribution.cdf(x)`, which makes that distribution's draws uniform."""

    codomain, bijective, sign = constraints.unit_interval, True, 1
    domain = property(lambda self: self.distribution.support)

    def __init__(self, distribution: Any, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.distribution = distribution

    def _call(self, x: Tensor) -> Tensor:
        return self.distribution.cdf(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return self.distribution.icdf(y)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return self.distribution.log_prob(x)
