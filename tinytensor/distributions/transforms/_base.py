"""The base of every transform, and the inverse of one."""

from __future__ import annotations

import copy
import weakref
from collections.abc import Sequence
from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.distributions import constraints

Shape = Sequence[int]


def widened(constraint: constraints.Constraint, event_dim: int) -> constraints.Constraint:
    """`constraint`, over events of at least `event_dim` dimensions."""
    more = event_dim - constraint.event_dim
    return constraints.independent(constraint, more) if more > 0 else constraint


class Transform:
    """A subclass writes `_call` and `_inverse`, and `log_abs_det_jacobian` if it is `bijective`.

    It maps the constraint `domain` to `codomain`. With a `cache_size` of 1, the latest input and
    output are kept, so that undoing that very call is exact.
    """

    bijective: Any = False
    domain: Any
    codomain: Any
    _inv: Any = None
    _cached_x_y: tuple[Any, Any] = (None, None)

    def __init__(self, cache_size: int = 0) -> None:
        if cache_size not in (0, 1):
            raise ValueError(f"{type(self).__name__}: cache_size must be 0 or 1, got {cache_size}")
        self._cache_size = cache_size

    def __getstate__(self) -> dict[str, Any]:
        return {name: v for name, v in vars(self).items() if not isinstance(v, weakref.ref)}

    @property
    def event_dim(self) -> int:
        if self.domain.event_dim != self.codomain.event_dim:
            raise ValueError(f"{self}: its domain and codomain each have their own event_dim")
        return self.domain.event_dim

    @property
    def sign(self) -> Any:
        """1 where a function of one number rises, and -1 where it falls."""
        raise NotImplementedError(f"{type(self).__name__}: has no sign")

    @property
    def inv(self) -> Transform:
        """The inverse transform, which shares our cache."""
        if (inverse := self._inv and self._inv()) is None:
            inverse = self._make_inverse()
            self._inv = weakref.ref(inverse)
        return inverse

    def _make_inverse(self) -> Transform:
        return _InverseTransform(self)

    def with_cache(self, cache_size: int = 1) -> Transform:
        """The same function with this size of cache."""
        if cache_size == self._cache_size:
            return self
        twin = copy.copy(self)
        Transform.__init__(twin, cache_size)
        twin._cached_x_y = None, None
        return twin

    def __call__(self, x: Tensor) -> Tensor:
        if x is self._cached_x_y[0]:
            return self._cached_x_y[1]
        y = self._call(x)
        if self._cache_size:
            self._cached_x_y = x, y
        return y

    def _inv_call(self, y: Tensor) -> Tensor:
        if y is self._cached_x_y[1]:
            return self._cached_x_y[0]
        x = self._inverse(y)
        if self._cache_size:
            self._cached_x_y = x, y
        return x

    def _call(self, x: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__}: has no '_call' method")

    def _inverse(self, y: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__}: has no inverse")

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        """The logarithm of how much volumes grow at `x`, where the output is `y`."""
        raise NotImplementedError(f"{type(self).__name__}: has no log_abs_det_jacobian")

    def forward_shape(self, shape: Shape) -> Shape:
        """The shape of the output, for an input of `shape`."""
        return shape

    def inverse_shape(self, shape: Shape) -> Shape:
        """The shape of the input, for an output of `shape`."""
        return shape

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class ValueTransform(Transform):
    """Equal to any transform of its class whose `_parameters` are equal."""

    def _parameters(self) -> tuple[Any, ...]:
        return ()

    def __eq__(self, other: Any) -> bool:
        if not isinstance(other, type(self)):
            return False
        same = (a == b for a, b in zip(self._parameters(), other._parameters(), strict=True))
        return all(flags.all() if isinstance(flags, Tensor) else flags for flags in same)

    def __hash__(self) -> int:
        return hash(ValueTransform)


class _InverseTransform(ValueTransform):
    domain = constraints.dependent_property(lambda self: self._inv.codomain, is_discrete=False)
    codomain = constraints.dependent_property(lambda self: self._inv.domain, is_discrete=False)
    bijective = property(lambda self: self._inv.bijective)

    def __init__(self, transform: Transform) -> None:
        super().__init__(transform._cache_size)
        self._inv = transform

    def _parameters(self) -> tuple[Any, ...]:
        return (self._inv,)

    @property
    def sign(self) -> Any:
        return self._inv.sign

    @property
    def inv(self) -> Transform:
        return self._inv

    def with_cache(self, cache_size: int = 1) -> Transform:
        return self._inv.with_cache(cache_size).inv

    def __call__(self, x: Tensor) -> Tensor:
        return self._inv._inv_call(x)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return -self._inv.log_abs_det_jacobian(y, x)

    def forward_shape(self, shape: Shape) -> Shape:
        return self._inv.inverse_shape(shape)

    def inverse_shape(self, shape: Shape) -> Shape:
        return self._inv.forward_shape(shape)

    def __repr__(self) -> str:
        return f"_InverseTransform({self._inv})"
