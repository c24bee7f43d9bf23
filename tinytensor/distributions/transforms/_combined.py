"""Transforms that chain others, join them, or regroup dimensions."""

from __future__ import annotations

import math
import weakref
from collections.abc import Sequence
from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor._types import Size
from tinytensor.distributions import constraints
from tinytensor.distributions.transforms._base import Shape, Transform, ValueTransform, widened
from tinytensor.distributions.utils import (
    _sum_rightmost,
)


def _cached(parts: Sequence[Transform], cache_size: int) -> list[Transform]:
    if not all(isinstance(part, Transform) for part in parts):
        raise AssertionError(f"transforms: expected a list of transforms, got {parts}")
    return [part.with_cache(cache_size) if cache_size else part for part in parts]


class ComposeTransform(ValueTransform):
    """Applies each of `parts` in turn."""

    bijective = property(lambda self: all(part.bijective for part in self.parts))

    def __init__(self, parts: Sequence[Transform], cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.parts = _cached(parts, cache_size)

    def _parameters(self) -> tuple[Any, ...]:
        return (self.parts,)

    def _event_dims(self) -> list[int]:
        """The dimensions of an event, before each part and after the last."""
        dims = [0]
        for part in self.parts:
            lacking = max(part.domain.event_dim - dims[-1], 0)
            dims = [dim + lacking for dim in dims]
            dims.append(dims[-1] - part.domain.event_dim + part.codomain.event_dim)
        return dims

    @constraints.dependent_property(is_discrete=False)
    def domain(self) -> Any:
        return (
            widened(self.parts[0].domain, self._event_dims()[0]) if self.parts else constraints.real
        )

    @constraints.dependent_property(is_discrete=False)
    def codomain(self) -> Any:
        return (
            widened(self.parts[-1].codomain, self._event_dims()[-1])
            if self.parts
            else constraints.real
        )

    @property
    def sign(self) -> Any:
        return math.prod(part.sign for part in self.parts)

    def _make_inverse(self) -> Transform:
        inverse = ComposeTransform([part.inv for part in reversed(self.parts)])
        inverse._inv = weakref.ref(self)
        return inverse

    def with_cache(self, cache_size: int = 1) -> Transform:
        return self if cache_size == self._cache_size else ComposeTransform(self.parts, cache_size)

    def __call__(self, x: Tensor) -> Tensor:
        for part in self.parts:
            x = part(x)
        return x

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        total: Any = 0 if self.parts else tinytensor.zeros_like(x)
        for place, (part, dims) in enumerate(zip(self.parts, self._event_dims(), strict=False), 1):
            after = y if place == len(self.parts) else part(x)
            total = total + _sum_rightmost(
                part.log_abs_det_jacobian(x, after), dims - part.domain.event_dim
            )
            x = after
        return total

    def forward_shape(self, shape: Shape) -> Shape:
        for part in self.parts:
            shape = part.forward_shape(shape)
        return shape

    def inverse_shape(self, shape: Shape) -> Shape:
        return self.inv.forward_shape(shape)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(\n    " + ",\n    ".join(map(repr, self.parts)) + "\n)"


identity_transform = ComposeTransform([])


class IndependentTransform(Transform):
    """`base_transform`, with `reinterpreted_batch_ndims` more dimensions in each event."""

    bijective = property(lambda self: self.base_transform.bijective)

    def __init__(
        self, base_transform: Transform, reinterpreted_batch_ndims: int, cache_size: int = 0
    ) -> None:
        super().__init__(cache_size)
        self.base_transform = base_transform.with_cache(cache_size)
        self.reinterpreted_batch_ndims = reinterpreted_batch_ndims

    @constraints.dependent_property(is_discrete=False)
    def domain(self) -> Any:
        return constraints.independent(self.base_transform.domain, self.reinterpreted_batch_ndims)

    @constraints.dependent_property(is_discrete=False)
    def codomain(self) -> Any:
        return constraints.independent(self.base_transform.codomain, self.reinterpreted_batch_ndims)

    @property
    def sign(self) -> Any:
        return self.base_transform.sign

    def _call(self, x: Tensor) -> Tensor:
        self.domain._check_rank(x)
        return self.base_transform(x)

    def _inverse(self, y: Tensor) -> Tensor:
        self.codomain._check_rank(y)
        return self.base_transform.inv(y)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        each = self.base_transform.log_abs_det_jacobian(x, y)
        return _sum_rightmost(each, self.reinterpreted_batch_ndims)

    def forward_shape(self, shape: Shape) -> Shape:
        return self.base_transform.forward_shape(shape)

    def inverse_shape(self, shape: Shape) -> Shape:
        return self.base_transform.inverse_shape(shape)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.base_transform}, {self.reinterpreted_batch_ndims})"


class ReshapeTransform(Transform):
    """Gives the last dimensions, which are `in_shape`, the shape `out_shape`."""

    bijective = True
    domain = constraints.dependent_property(
        lambda self: constraints.independent(constraints.real, len(self.in_shape))
    )
    codomain = constraints.dependent_property(
        lambda self: constraints.independent(constraints.real, len(self.out_shape))
    )

    def __init__(self, in_shape: Shape, out_shape: Shape, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.in_shape, self.out_shape = Size(in_shape), Size(out_shape)
        if math.prod(in_shape) != math.prod(out_shape):
            raise ValueError(f"ReshapeTransform: {in_shape} and {out_shape} differ in size")

    @staticmethod
    def _batch(shape: Shape, event: Size) -> Size:
        cut = len(shape) - len(event)
        if cut < 0 or tuple(shape[cut:]) != event:
            raise ValueError(f"ReshapeTransform: {tuple(shape)} does not end in {tuple(event)}")
        return Size(shape[:cut])

    def _call(self, x: Tensor) -> Tensor:
        return x.reshape(self.forward_shape(x.shape))

    def _inverse(self, y: Tensor) -> Tensor:
        return y.reshape(self.inverse_shape(y.shape))

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return x.new_zeros(self._batch(x.shape, self.in_shape))

    def forward_shape(self, shape: Shape) -> Shape:
        return self._batch(shape, self.in_shape) + self.out_shape

    def inverse_shape(self, shape: Shape) -> Shape:
        return self._batch(shape, self.out_shape) + self.in_shape


class _PiecewiseTransform(Transform):
    """A subclass says how to cut a tensor into a piece for each transform, and join the results."""

    bijective = property(lambda self: all(part.bijective for part in self.transforms))
    length: Any
    _join: Any

    def __init__(self, tseq: Sequence[Transform], dim: int = 0, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.transforms, self.dim = _cached(tseq, cache_size), dim

    def _cut(self, whole: Tensor) -> Sequence[Tensor]:
        raise NotImplementedError

    def _pieces(self, *wholes: Tensor) -> Any:
        size = self.length
        if any(not -w.dim() <= self.dim < w.dim() or w.shape[self.dim] != size for w in wholes):
            raise AssertionError(f"{self}: dimension {self.dim} must have the size {size}")
        return zip(self.transforms, *map(self._cut, wholes), strict=True)

    def _call(self, x: Tensor) -> Tensor:
        return self._join([part(piece) for part, piece in self._pieces(x)], self.dim)

    def _inverse(self, y: Tensor) -> Tensor:
        return self._join([part.inv(piece) for part, piece in self._pieces(y)], self.dim)


class StackTransform(_PiecewiseTransform):
    """One transform of `tseq` for each slice along `dim`."""

    _join = staticmethod(tinytensor.stack)
    length = property(lambda self: len(self.transforms))

    @constraints.dependent_property
    def domain(self) -> Any:
        return constraints.stack([part.domain for part in self.transforms], self.dim)

    @constraints.dependent_property
    def codomain(self) -> Any:
        return constraints.stack([part.codomain for part in self.transforms], self.dim)

    def _cut(self, whole: Tensor) -> Sequence[Tensor]:
        return whole.unbind(self.dim)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        each = [part.log_abs_det_jacobian(*pair) for part, *pair in self._pieces(x, y)]
        return tinytensor.stack(each, self.dim)


class CatTransform(_PiecewiseTransform):
    """One transform of `tseq` for each run of `lengths` slices along `dim`."""

    _join = staticmethod(tinytensor.cat)
    length = property(lambda self: sum(self.lengths))

    def __init__(
        self,
        tseq: Sequence[Transform],
        dim: int = 0,
        lengths: Sequence[int] | None = None,
        cache_size: int = 0,
    ) -> None:
        super().__init__(tseq, dim, cache_size)
        self.lengths = [1] * len(self.transforms) if lengths is None else list(lengths)
        if len(self.lengths) != len(self.transforms):
            raise AssertionError("CatTransform: needs one length for each transform")

    @constraints.dependent_property
    def domain(self) -> Any:
        return constraints.cat([part.domain for part in self.transforms], self.dim, self.lengths)

    @constraints.dependent_property
    def codomain(self) -> Any:
        return constraints.cat([part.codomain for part in self.transforms], self.dim, self.lengths)

    def _cut(self, whole: Tensor) -> Sequence[Tensor]:
        return whole.split(self.lengths, self.dim)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        each = [
            _sum_rightmost(part.log_abs_det_jacobian(*pair), self.event_dim - part.event_dim)
            for part, *pair in self._pieces(x, y)
        ]
        dim = self.dim % x.dim()
        return (
            tinytensor.cat(each, dim)
            if dim < x.dim() - self.event_dim
            else tinytensor.stack(each).sum(0)
        )
