"""Transforms from free numbers to the values that a constraint allows.

`transform_to(constraint)` is for optimizing a constrained parameter. `biject_to(constraint)` is
also one to one, and so knows how it changes a density.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

from tinytensor.distributions import constraints, transforms
from tinytensor.distributions.transforms import AffineTransform, ComposeTransform, Transform

__all__ = ["ConstraintRegistry", "biject_to", "transform_to"]


class ConstraintRegistry:
    """Calling it with a constraint gives the transform that was registered for its class."""

    def __init__(self) -> None:
        self._registry: dict[type, Callable[[Any], Transform]] = {}

    def register(self, constraint: Any, factory: Callable[[Any], Transform] | None = None) -> Any:
        """`factory` makes a transform from a constraint. Without one, this is a decorator."""
        if factory is None:
            return lambda factory: self.register(constraint, factory)
        kind = constraint if isinstance(constraint, type) else type(constraint)
        if not issubclass(kind, constraints.Constraint):
            raise TypeError(f"register: needs a constraint or its class, got {constraint!r}")
        self._registry[kind] = factory
        return factory

    def __call__(self, constraint: constraints.Constraint) -> Transform:
        if type(constraint) not in self._registry:
            raise NotImplementedError(f"ConstraintRegistry: has no transform to {constraint}")
        return self._registry[type(constraint)](constraint)

    def __reduce_ex__(self, protocol: Any) -> Any:
        """Our two are pickled by name, since their factories have none that would last."""
        names = {biject_to: "biject_to", transform_to: "transform_to"}
        return names.get(self) or super().__reduce_ex__(protocol)

    def __deepcopy__(self, memo: dict[int, Any]) -> ConstraintRegistry:
        twin = memo[id(self)] = object.__new__(type(self))
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin


def _to_half_line(end: Any, direction: int) -> Transform:
    return ComposeTransform([transforms.ExpTransform(), AffineTransform(end, direction)])


def _to_interval(bounds: Any) -> Transform:
    low, high, sigmoid = bounds.lower_bound, bounds.upper_bound, transforms.SigmoidTransform()
    if isinstance(low, (int, float)) and isinstance(high, (int, float)) and (low, high) == (0, 1):
        return sigmoid
    return ComposeTransform([sigmoid, AffineTransform(low, high - low)])


def _with_common_transforms() -> ConstraintRegistry:
    to = ConstraintRegistry()
    to.register(constraints.real, lambda _: transforms.identity_transform)
    to.register(constraints.greater_than, lambda c: _to_half_line(c.lower_bound, 1))
    to.register(constraints.greater_than_eq, lambda c: _to_half_line(c.lower_bound, 1))
    to.register(constraints.less_than, lambda c: _to_half_line(c.upper_bound, -1))
    to.register(constraints.interval, _to_interval)
    to.register(constraints.half_open_interval, _to_interval)
    to.register(constraints.corr_cholesky, lambda _: transforms.CorrCholeskyTransform())
    to.register(
        constraints.independent,
        lambda c: transforms.IndependentTransform(
            to(c.base_constraint), c.reinterpreted_batch_ndims
        ),
    )
    to.register(
        constraints.cat, lambda c: transforms.CatTransform([*map(to, c.cseq)], c.dim, c.lengths)
    )
    to.register(constraints.stack, lambda c: transforms.StackTransform([*map(to, c.cseq)], c.dim))
    return to


biject_to, transform_to = _with_common_transforms(), _with_common_transforms()
biject_to.register(constraints.simplex, lambda _: transforms.StickBreakingTransform())
transform_to.register(constraints.simplex, lambda _: transforms.SoftmaxTransform())
transform_to.register(constraints.lower_cholesky, lambda _: transforms.LowerCholeskyTransform())
for _definite in (constraints.positive_definite, constraints.positive_semidefinite):
    transform_to.register(_definite, lambda _: transforms.PositiveDefiniteTransform())
