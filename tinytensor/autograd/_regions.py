"""Gradients between two tensors that share memory, known only by their geometries.

Both functions lay out a buffer as the shared memory is laid out, write a gradient into it through
one geometry and read it back through the other. They use operators, so they are differentiable.
"""

from __future__ import annotations

import numpy as np

from tinytensor._cext.dtypes import int64
from tinytensor._cext.layout import may_overlap_itself
from tinytensor._cext.views import elements_needed
from tinytensor._tensor import Tensor
from tinytensor._types import Geometry, contiguous_format


def as_pairs(geometry: Geometry) -> Geometry:
    """The same memory as real numbers, with a last dimension for the two parts."""
    shape, strides, offset, dtype = geometry
    return Geometry((*shape, 2), (*(2 * s for s in strides), 1), 2 * offset, dtype.to_real())


def as_complex(geometry: Geometry) -> Geometry:
    """The inverse of `as_pairs`."""
    shape, strides, offset, dtype = geometry
    halved = tuple(stride // 2 for stride in strides[:-1])
    return Geometry(shape[:-1], halved, offset // 2, dtype.to_complex())


def _to_pairs(grad: Tensor) -> Tensor:
    return grad._restride(*as_pairs(grad._geometry))


def _from_pairs(grad: Tensor) -> Tensor:
    grad = grad.clone(memory_format=contiguous_format)
    return grad._restride(*as_complex(grad._geometry))


def _repeats_places(geometry: Geometry) -> bool:
    places = np.zeros(1, np.int64)
    for size, stride in zip(geometry.shape, geometry.strides, strict=True):
        places = np.add.outer(places, np.arange(size) * stride).ravel()
    return len(np.unique(places)) < len(places)


class _Memory:
    """Zeros that stand for the stretch of a storage which two geometries cover."""

    def __init__(self, like: Tensor, first: Geometry, second: Geometry) -> None:
        self.start = min(first.offset, second.offset)
        stop = max(self.start, elements_needed(*first[:3]), elements_needed(*second[:3]))
        self.values = like.new_zeros(stop - self.start)

    def seen_as(self, geometry: Geometry, values: Tensor | None = None) -> Tensor:
        values = self.values if values is None else values
        return values._restride(geometry.shape, geometry.strides, geometry.offset - self.start)

    def add(self, geometry: Geometry, grad: Tensor) -> None:
        region = self.seen_as(geometry)
        if not may_overlap_itself(region):
            region.copy_(grad)
            return
        places = self.values.new_ones(len(self.values), dtype=int64).cumsum(0) - 1
        self.values.scatter_add_(0, self.seen_as(geometry, places).flatten(), grad.flatten())

    def shared_out(self, geometry: Geometry) -> Tensor:
        """The gradient of a tensor that lies here. Elements that coincide take equal shares."""
        region = self.seen_as(geometry)
        if not may_overlap_itself(region):
            return region
        sharers = _Memory(region, geometry, geometry)
        sharers.add(geometry, region.new_ones(geometry.shape))
        return region / sharers.seen_as(geometry)


def move_gradient(grad: Tensor, view: Geometry, base: Geometry) -> Tensor:
    """The gradient of `base`, given that of another `view` of its memory."""
    if view.dtype.is_complex and not base.dtype.is_complex:
        return move_gradient(_to_pairs(grad), as_pairs(view), base)
    if base.dtype.is_complex and not view.dtype.is_complex:
        return _from_pairs(move_gradient(grad, view, as_pairs(base)))
    memory = _Memory(grad, view, base)
    memory.add(view, grad)
    return memory.shared_out(base)


def split_gradient(grad: Tensor, base: Geometry, view: Geometry) -> tuple[Tensor, Tensor]:
    """The gradient of `base` in two parts: that outside `view`, and that of `view`."""
    if view.dtype.is_complex and not base.dtype.is_complex:
        outside, inside = split_gradient(grad, base, as_pairs(view))
        return outside, _from_pairs(inside)
    if base.dtype.is_complex and not view.dtype.is_complex:
        outside, inside = split_gradient(_to_pairs(grad), as_pairs(base), view)
        return _from_pairs(outside), inside
    memory = _Memory(grad, view, base)
    memory.add(base, grad)
    if may_overlap_itself(memory.seen_as(view)) and _repeats_places(view):
        raise RuntimeError(
            "backward: several elements of a view that was written to share one memory location, "
            "as after expand or unfold, so the write has no gradient; clone the view first"
        )
    inside = memory.seen_as(view).clone()
    memory.seen_as(view).zero_()
    return memory.shared_out(base), inside
