"""The overlap of rotated rectangles.

Seen from the first rectangle, that one is upright: |x| <= a and |y| <= b. By Green's theorem the
area that it shares with the second is the integral of clamp(x, -a, a) along the second's outline,
with respect to clamp(y, -b, b). That needs no list of crossings, and edges may coincide.
"""

from __future__ import annotations

import tinytensor
from tinytensor._tensor import Tensor


def _frame(boxes: Tensor, fmt: str) -> tuple[Tensor, ...]:
    """The centre's x and y, half the width and height, and the angle. y points down."""
    if fmt == "xyxyxyxy":
        x, y, x2, y2, x3, y3 = boxes.unbind(-1)[:6]
        width, height = (x2 - x).hypot(y2 - y), (x3 - x2).hypot(y3 - y2)
        angle = (y - y2).atan2(x2 - x)
    else:
        x, y, width, height, degrees = boxes.unbind(-1)
        angle = degrees.deg2rad()
    if fmt != "cxcywhr":
        across, down = _turned(width / 2, height / 2, angle)
        x, y = x + across, y + down
    return x, y, width / 2, height / 2, angle


def _turned(x: Tensor, y: Tensor, angle: Tensor) -> tuple[Tensor, Tensor]:
    cos, sin = angle.cos(), angle.sin()
    return x * cos + y * sin, y * cos - x * sin


def _time_to(goal: Tensor, start: Tensor, stop: Tensor) -> Tensor:
    """The fraction of the way from `start` to `stop` that comes closest to `goal`."""
    way = stop - start
    return ((goal - start) / way.masked_fill(way == 0, 1)).clamp(0, 1)


def _edge_integral(x: Tensor, y: Tensor, x2: Tensor, y2: Tensor, a: Tensor, b: Tensor) -> Tensor:
    low, high = y.clamp(-b, b), y2.clamp(-b, b)
    first, last = x.lerp(x2, _time_to(low, y, y2)), x.lerp(x2, _time_to(high, y, y2))
    # On the way from first to last, the clamped x is constant, then linear, then constant again.
    entry, leaving = first.clamp(-a, a), last.clamp(-a, a)
    middle = (_time_to(entry, first, last) + _time_to(leaving, first, last)) / 2
    middle = middle.masked_fill(first == last, 0.5)
    return leaving.lerp(entry, middle) * (high - low)


def rotated_iou(boxes1: Tensor, boxes2: Tensor, fmt: str) -> Tensor:
    dtype = tinytensor.promote_types(tinytensor.result_type(boxes1, boxes2), tinytensor.float32)
    x1, y1, a1, b1, angle1 = _frame(boxes1.to(dtype).unsqueeze(-2), fmt)
    x2, y2, a2, b2, angle2 = _frame(boxes2.to(dtype).unsqueeze(-3), fmt)
    x, y = _turned(x2 - x1, y2 - y1, -angle1)
    (x3, y3), (x4, y4) = _turned(a2, b2, angle2 - angle1), _turned(-a2, b2, angle2 - angle1)
    corners = [(x + x3, y + y3), (x + x4, y + y4), (x - x3, y - y3), (x - x4, y - y4)]
    edges = [_edge_integral(*corners[end - 1], *corners[end], a1, b1) for end in range(4)]
    shared = sum(edges[1:], edges[0]).clamp(min=0)
    joint = 4 * (a1 * b1 + a2 * b2) - shared
    return (shared / joint.masked_fill(joint == 0, 1)).clamp(max=1)
