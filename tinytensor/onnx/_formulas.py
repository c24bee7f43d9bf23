"""Sizes that are known only when the model runs, as polynomials in named unknowns.

Two sizes are the same if their formulas are, never because the example's numbers were. A formula
with no unknown left is a plain int, so that whatever can be settled at export is.
"""

from __future__ import annotations

import collections
import dataclasses
from collections.abc import Callable, Mapping
from typing import Any


@dataclasses.dataclass(frozen=True, order=True)
class Unknown:
    """An integer from `low` to `high`. `fetch` adds the nodes that give it, as a vector of one."""

    name: str
    low: float = dataclasses.field(compare=False)
    high: float = dataclasses.field(compare=False)
    fetch: Callable[[], Any] = dataclasses.field(compare=False)
    is_input_axis: bool = dataclasses.field(default=False, compare=False)


Product = tuple[Unknown, ...]


@dataclasses.dataclass(frozen=True)
class Formula:
    terms: tuple[tuple[Product, int], ...]  # sorted products of unknowns, with their factors

    def __add__(self, other: Length) -> Length:
        total = collections.Counter(dict(self.terms))
        total.update(_terms(other))
        return _formula(total)

    def __mul__(self, other: Length) -> Length:
        total: dict[Product, int] = collections.Counter()
        for first, factor in self.terms:
            for second, other_factor in _terms(other).items():
                total[tuple(sorted(first + second))] += factor * other_factor
        return _formula(total)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Length:
        return self * -1

    def __sub__(self, other: Length) -> Length:
        return self + -other

    def __rsub__(self, other: Length) -> Length:
        return -self + other

    def __str__(self) -> str:
        def text(product: Product, factor: int) -> str:
            parts = [str(factor)] * (factor != 1 or not product) + [x.name for x in product]
            return "*".join(f"({x})" if " " in x and len(parts) > 1 else x for x in parts)

        return " + ".join(text(*term) for term in reversed(self.terms)).replace("+ -", "- ")

    def unknowns(self) -> set[Unknown]:
        return {unknown for product, _ in self.terms for unknown in product}


Length = int | Formula


def _terms(length: Length) -> dict[Product, int]:
    return dict(length.terms) if isinstance(length, Formula) else {(): int(length)}


def _formula(terms: Mapping[Product, int]) -> Length:
    kept = sorted(term for term in terms.items() if term[1])
    return Formula(tuple(kept)) if any(product for product, _ in kept) else terms.get((), 0)


def formula_of(unknown: Unknown) -> Formula:
    return Formula((((unknown,), 1),))


def exact_quotient(dividend: Length, divisor: Length) -> Length | None:
    """None unless the divisor is one term, which divides each of the dividend's."""
    (product, factor), *others = _terms(divisor).items()
    quotient = {}
    for own, own_factor in _terms(dividend).items():
        left = collections.Counter(own)
        left.subtract(product)
        if others or not factor or own_factor % factor or min(left.values(), default=0) < 0:
            return None
        quotient[tuple(sorted(left.elements()))] = own_factor // factor
    return _formula(quotient)


def bounds(length: Length) -> tuple[float, float]:
    """No value lies outside these."""
    low = high = 0.0
    for product, factor in _terms(length).items():
        ends: list[float] = [factor]
        for unknown in product:
            ends = [a * b if a and b else 0 for a in ends for b in (unknown.low, unknown.high)]
        low, high = low + min(ends), high + max(ends)
    return low, high


def is_proven(first: Length, relation: str, second: Length) -> bool:
    low, high = bounds(first - second)
    proofs = {"lt": high < 0, "le": high <= 0, "gt": low > 0, "ge": low >= 0}
    return (proofs | {"eq": low == high == 0, "ne": low > 0 or high < 0})[relation]
