"""Turns a labelled product of tensors into views, sums and matrix products.

A plan depends on shapes alone, so its callers keep it. First each operand is tidied: repeated
labels become a diagonal, and labels that nothing else has are summed. Then operands are multiplied
in pairs. In a pair every label is of one of four kinds, which gives the shapes of a batched matrix
product:

    (batch, rows, summed) @ (batch, summed, columns)
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from tinytensor._tensor import Tensor
from tinytensor.operators.contractions._equations import Labels, describe
from tinytensor.operators.declare import METHODS
from tinytensor.operators.products import check_factors, matmul

Sizes = dict[int, int]
Steps = list[tuple[Callable[..., Tensor], tuple[Any, ...]]]  # operators, and their other arguments

_MOST_TO_SEARCH = 5  # operands, which can be paired in 180 orders


class Pair(NamedTuple):
    """Multiplies two of the operands. The product joins them at the end of the list."""

    first: int
    second: int
    first_steps: Steps
    second_steps: Steps
    sums: bool  # if not, it is a pointwise product
    product_steps: Steps


class Plan(NamedTuple):
    name: str
    tidying: list[tuple[int, Steps]]
    pairs: list[Pair]
    last_steps: Steps

    def run(self, operands: Iterable[Tensor]) -> Tensor:
        tensors: list[Any] = list(operands)
        for place, steps in self.tidying:
            tensors[place] = _apply(steps, tensors[place])
        for first, second, first_steps, second_steps, sums, product_steps in self.pairs:
            left, right = _apply(first_steps, tensors[first]), _apply(second_steps, tensors[second])
            tensors[first] = tensors[second] = None  # frees the earlier products
            if sums:
                check_factors(self.name, left, right)
            tensors.append(_apply(product_steps, matmul(left, right) if sums else left * right))
        return _apply(self.last_steps, tensors[-1])


def _apply(steps: Steps, tensor: Tensor) -> Tensor:
    for operator, arguments in steps:
        tensor = operator(tensor, *arguments)
    return tensor


def _count(labels: Iterable[int], sizes: Sizes) -> int:
    return math.prod(sizes[label] for label in labels)


def _label_sizes(name: str, inputs: Sequence[Labels], shapes: Sequence[Sequence[int]]) -> Sizes:
    sizes: Sizes = {}
    for place, (labels, shape) in enumerate(zip(inputs, shapes, strict=True)):
        for label, size in zip(labels, shape, strict=True):
            if sizes.get(label, 1) == 1:
                sizes[label] = size
            if size != shape[labels.index(label)] or size not in (1, sizes[label]):
                raise RuntimeError(
                    f"{name}: the sizes of {describe(label)} disagree in operand {place}; the "
                    f"shapes are {', '.join(str(tuple(shape)) for shape in shapes)}"
                )
    return sizes


def _take_diagonals(labels: Labels, steps: Steps) -> Labels:
    for label in labels:
        while labels.count(label) > 1:
            one = labels.index(label)
            two = labels.index(label, one + 1)
            steps.append((METHODS["diagonal"], (0, one, two)))
            labels = (*labels[:one], *labels[one + 1 : two], *labels[two + 1 :], label)
    return labels


def _remove(method: str, labels: Labels, unwanted: set[int], steps: Steps) -> Labels:
    if dims := tuple(dim for dim, label in enumerate(labels) if label in unwanted):
        steps.append((METHODS[method], (dims,)))
    return tuple(label for label in labels if label not in unwanted)


def _arrange(labels: Labels, groups: Sequence[Sequence[int]], sizes: Sizes) -> Steps:
    """The steps that make one dimension of each group of labels. An empty group gives size 1."""
    order = tuple(labels.index(label) for group in groups for label in group)
    steps: Steps = [] if order == tuple(range(len(order))) else [(METHODS["permute"], (order,))]
    if any(len(group) != 1 for group in groups):
        steps.append((METHODS["reshape"], (tuple(_count(group, sizes) for group in groups),)))
    return steps


def _cheapest_order(
    operands: dict[int, frozenset[int]], output: Labels, sizes: Sizes, searches: bool
) -> tuple[int, list[tuple[int, int]]]:
    """The count of multiplications, and the pairs. A greedy choice shrinks the operands most."""
    if len(operands) == 1:
        return 0, []
    uses = Counter(itertools.chain(output, *operands.values()))
    choices = []
    for (first, left), (second, right) in itertools.combinations(operands.items(), 2):
        kept = (left ^ right) | {label for label in left & right if uses[label] > 2}
        growth = _count(kept, sizes) - _count(left, sizes) - _count(right, sizes)
        cost = _count(left | right, sizes)
        choices.append((left.isdisjoint(right), growth, cost, (first, second), kept))
    orders = []
    for *_, cost, pair, kept in choices if searches else [min(choices)]:
        rest = {place: labels for place, labels in operands.items() if place not in pair}
        later, pairs = _cheapest_order(rest | {max(operands) + 1: kept}, output, sizes, searches)
        orders.append((cost + later, [pair, *pairs]))
    return min(orders)


def _plan_pair(
    first: int, second: int, operands: dict[int, Labels], output: Labels, sizes: Sizes
) -> tuple[Pair, Labels]:
    """Takes the two from `operands`. Also gives the labels of their product."""
    left, right = operands.pop(first), operands.pop(second)
    wanted = dict.fromkeys(itertools.chain(output, *operands.values()))
    kept = tuple(label for label in wanted if label in left or label in right)
    larger = max(left, right, key=lambda labels: _count(labels, sizes))
    summed = [label for label in larger if label not in wanted]  # in its order, to spare it a copy
    if not summed:
        one, two = (
            _arrange(labels, [[label] * (label in labels) for label in kept], sizes)
            for labels in (left, right)
        )
        return Pair(first, second, one, two, False, []), kept
    batch = [[label] for label in kept if label in left and label in right]
    rows = [label for label in kept if label not in right]
    columns = [label for label in kept if label not in left]
    if rows and columns and kept.index(columns[-1]) < kept.index(rows[0]):
        first, second, left, right, rows, columns = second, first, right, left, columns, rows
    one = _arrange(left, [*batch, rows, summed], sizes)
    two = _arrange(right, [*batch, summed, columns], sizes)
    labels = tuple(itertools.chain(*batch, rows, columns))
    split: Steps = [(METHODS["view"], (tuple(sizes[label] for label in labels),))]
    is_split = len(rows) == 1 == len(columns)
    return Pair(first, second, one, two, True, [] if is_split else split), labels


def make_plan(
    name: str, inputs: Sequence[Labels], output: Labels, shapes: Sequence[Sequence[int]]
) -> Plan:
    """The sum, over all labels not in `output`, of the product of tensors with these labels."""
    sizes = _label_sizes(name, inputs, shapes)
    tidying: list[Steps] = [[] for _ in inputs]
    operands = {}
    for place, (labels, shape) in enumerate(zip(inputs, shapes, strict=True)):
        spread = {label for label, size in zip(labels, shape, strict=True) if size != sizes[label]}
        labels = _take_diagonals(labels, tidying[place])
        operands[place] = _remove("squeeze", labels, spread, tidying[place])
    uses = Counter(itertools.chain(output, *operands.values()))
    lonely = {label for label, count in uses.items() if count == 1}
    for place, labels in operands.items():
        operands[place] = _remove("sum", labels, lonely, tidying[place])

    sets = {place: frozenset(labels) for place, labels in operands.items()}
    _, order = _cheapest_order(sets, output, sizes, len(sets) <= _MOST_TO_SEARCH)
    pairs = []
    for place, (first, second) in enumerate(order, len(inputs)):
        pair, operands[place] = _plan_pair(first, second, operands, output, sizes)
        pairs.append(pair)
    (labels,) = operands.values()
    last_steps = _arrange(labels, [[label] for label in output], sizes)
    if not pairs:  # never the operand itself
        last_steps = [(METHODS["permute"], (tuple(map(labels.index, output)),))]
    return Plan(name, [item for item in enumerate(tidying) if item[1]], pairs, last_steps)
