"""Lesson 2: broadcasting and the loop planner."""

from __future__ import annotations

from types import ModuleType
from typing import Any

import tinytensor as tt
from tinytensor.course._checks import Rules, Wrong, call, close, expect, same, show


def check_broadcast_shape(work: ModuleType) -> None:
    cases: list[Any] = [
        ((2, 3), (2, 3), "Equal sizes stay."),
        ((2, 1), (1, 3), "A size of 1 gives way, in either shape."),
        ((5, 1, 3), (4, 1), "Line the shapes up at their right ends."),
        ((3,), (2, 4, 3), "Either shape may be the shorter one."),
        ((), (2, 3), "A missing dimension counts as size 1."),
        ((1, 3), (0, 1), "1 gives way even to 0, so the rule is not `max`."),
    ]
    for first, second, hint in cases:
        wanted = tuple(tt.broadcast_shapes(first, second))
        same(call(work.broadcast_shape, first, second), wanted, hint)
    for first, second in [((2, 3), (2,)), ((4,), (2,)), ((0,), (3,))]:
        try:
            found = call(work.broadcast_shape, first, second)
        except ValueError:
            continue
        raise Wrong(f"returned {show(found)}, but these shapes do not fit: raise ValueError")


def check_broadcast_strides(work: ModuleType) -> None:
    cases: list[Any] = [
        ((2, 3), (3, 1), (2, 3), (3, 1), "Nothing is broadcast here."),
        ((3,), (1,), (2, 3), (0, 1), "Missing dimensions are the leading ones."),
        ((2, 1), (1, 1), (2, 3), (1, 0), "A size of 1 needs stride 0, whatever it had."),
        ((4, 1, 3), (2, 7, 8), (5, 4, 6, 3), (0, 2, 0, 8), "Keep the tensor's own strides."),
        ((), (), (2, 3), (0, 0), "One number serves every index."),
    ]
    for shape, strides, target, wanted, hint in cases:
        same(call(work.broadcast_strides, shape, strides, target), wanted, hint)


def check_simplify(work: ModuleType) -> None:
    cases: list[Any] = [
        ((4, 5), [(5, 1), (5, 1)], ((20,), [(1,), (1,)]), "A merged loop has the inner stride."),
        ((2, 3, 4), [(12, 4, 1)], ((24,), [(1,)]), "A merged loop may merge again."),
        ((4, 5), [(8, 1)], ((4, 5), [(8, 1)]), "There is a gap after each row."),
        (
            (4, 5, 6),
            [(30, 6, 1), (30, 6, 1), (0, 0, 1)],
            ((20, 6), [(6, 1), (6, 1), (0, 1)]),
            "Merge only if outer stride == inner stride * inner size for every operand.",
        ),
        ((4, 1, 5), [(5, 99, 1)], ((20,), [(1,)]), "First drop the dimensions of size 1."),
        ((4, 5), [(1, 4), (2, 8)], ((20,), [(1,), (2,)]), "Sort before you merge."),
        (
            (4, 5),
            [(1, 4), (5, 1)],
            ((5, 4), [(4, 1), (1, 5)]),
            "The first operand chooses one order for all of them.",
        ),
        (
            (2, 3, 4, 5),
            [(60, 1, 15, 3), (0, 1, 0, 0)],
            ((40, 3), [(3, 1), (0, 1)]),
            "This is a bias for each channel of a channels-last image: sort, and then merge.",
        ),
        ((1, 1), [(1, 1), (0, 0)], ((), [(), ()]), "One element needs no loop at all."),
    ]
    for sizes, operands, wanted, hint in cases:
        same(call(work.simplify, sizes, operands), wanted, hint)


def check_unbroadcast(work: ModuleType) -> None:
    grad = tt.randn(3, 3, 4)
    for shape, hint in [
        ((3, 4), "Sum over the leading dimensions that `shape` lacks."),
        ((3, 1, 4), "Sum over a dimension of size 1, and keep it."),
        ((3, 1), "Line the shapes up at their right ends. Both kinds of sum are needed."),
        ((3, 3, 4), "Nothing was broadcast. Beware: `sum([])` sums over every dimension."),
        ((), "One number was broadcast to every element."),
    ]:
        with Rules(without="sum_to_size"):
            found = call(work.unbroadcast, grad, shape)
        close(found, grad.sum_to_size(shape), hint)


def check_squared_distances(work: ModuleType) -> None:
    hint = "|p|^2 must be a column, (n, 1), and |c|^2 a row."
    cloud = tt.randn(30, 16)
    for points, centres in [(cloud, tt.randn(30, 16)), (cloud, tt.randn(20, 16)), (cloud, cloud)]:
        with Rules(without="cdist", most_elements=2 * 30 * 30):
            found = call(work.squared_distances, points, centres)
        close(found, (points[:, None] - centres).square().sum(2), hint)
        expect(
            found.min() >= 0,
            f"one distance is {found.min().item():.2g}, and its root would be nan. The formula is "
            "right, but large terms cancel and leave their rounding: clamp the result.",
        )
