"""Finds a step length that meets the strong Wolfe conditions (Nocedal and Wright, section 3.5)."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from tinytensor._tensor import Tensor

DECREASE, CURVATURE = 1e-4, 0.9  # the conditions' constants, c1 and c2


class Point(NamedTuple):
    """The loss at a distance `at` along the line."""

    at: float
    loss: float
    slope: float
    grad: Tensor


def _cubic_minimum(one: Point, other: Point, low: float, high: float) -> float:
    """Where in [low, high] the cubic through both points is lowest (their equation 3.59)."""
    left, right = (one, other) if one.at <= other.at else (other, one)
    try:
        bend = left.slope + right.slope - 3 * (left.loss - right.loss) / (left.at - right.at)
        root = math.sqrt(bend * bend - left.slope * right.slope)
        share = (right.slope + root - bend) / (right.slope - left.slope + 2 * root)
    except (ValueError, ZeroDivisionError):  # it has no minimum
        share = math.nan
    if math.isnan(share):
        return (low + high) / 2
    return min(max(right.at - (right.at - left.at) * share, low), high)


def strong_wolfe(
    probe: Callable[[float], Point], origin: Point, guess: float, resolution: float, budget: int
) -> Point:
    """The best point found in `budget` probes after the first, or to within `resolution`."""

    def too_high(point: Point) -> bool:
        return point.loss > origin.loss + DECREASE * point.at * origin.slope

    def flat(point: Point) -> bool:
        return abs(point.slope) <= -CURVATURE * origin.slope

    # Stride outwards until two points enclose a good one.
    before, point, spent = origin, probe(guess), 0
    while spent < budget:
        if too_high(point) or (spent > 1 and point.loss >= before.loss):
            break
        if flat(point):
            return point
        if point.slope >= 0:
            break
        nearest = point.at + 0.01 * (point.at - before.at)
        before, point = point, probe(_cubic_minimum(before, point, nearest, 10 * point.at))
        spent += 1
    else:
        before = origin

    # Close in. A second trial in a row near an end is moved inwards, so the interval shrinks.
    best, other = (before, point) if before.loss <= point.loss else (point, before)
    was_near_end = False
    for _ in range(spent, budget):
        low, high = sorted((best.at, other.at))
        if high - low < resolution:
            break
        trial, margin = _cubic_minimum(best, other, low, high), 0.1 * (high - low)
        near_end = min(high - trial, trial - low) < margin
        if near_end and (was_near_end or not low < trial < high):
            trial, near_end = min(max(trial, low + margin), high - margin), False
        point, was_near_end = probe(trial), near_end
        if too_high(point) or point.loss >= best.loss:
            best, other = (best, point) if best.loss <= point.loss else (point, best)
        elif flat(point):
            return point
        else:
            best, other = point, best if point.slope * (other.at - best.at) >= 0 else other
    return best
