"""Reads the equation of an einsum.

A label is a number here: 0 to 51 for the letters A to Z and a to z. The dimensions under an
ellipsis count back from -1, so that those of different operands line up as they do in broadcasting.
"""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Iterable, Sequence
from string import ascii_lowercase, ascii_uppercase
from typing import Any

Labels = tuple[int, ...]

LETTERS = ascii_uppercase + ascii_lowercase


def spell(sublist: Iterable[Any]) -> str:
    """A list of numbers and `...` as the letters that it stands for."""
    letters = []
    for item in sublist:
        if item is not Ellipsis and not 0 <= operator.index(item) < len(LETTERS):
            raise ValueError(f"einsum: a subscript must be from 0 to 51, got {item}")
        letters.append("..." if item is Ellipsis else LETTERS[item])
    return "".join(letters)


def describe(label: int) -> str:
    return repr(LETTERS[label]) if label >= 0 else f"dimension {label} of the ellipsis"


def _read_term(term: str, hidden: int) -> Labels:
    """`hidden` is how many dimensions an ellipsis stands for."""
    before, dots, after = term.partition("...")
    for letter in before + after:
        if letter not in LETTERS:
            raise RuntimeError(
                f"einsum: {term!r} may hold only letters and one '...', but has a stray {letter!r}"
            )
    covered = range(-hidden, 0) if dots else ()
    return (*map(LETTERS.index, before), *covered, *map(LETTERS.index, after))


def parse(equation: str, ranks: Sequence[int]) -> tuple[list[Labels], Labels]:
    """The labels of each operand's dimensions, and those of the result."""
    left, arrow, right = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    if len(terms) != len(ranks):
        raise RuntimeError(
            f"einsum: {equation!r} describes {len(terms)} operands, got {len(ranks)}"
        )
    inputs = []
    for place, (term, rank) in enumerate(zip(terms, ranks, strict=True)):
        inputs.append(_read_term(term, rank - len(term.replace("...", ""))))
        if len(inputs[-1]) != rank:
            raise RuntimeError(
                f"einsum: {term!r} does not fit operand {place}, which has {rank} dimensions"
            )
    uses = Counter(label for labels in inputs for label in labels)
    if not arrow:
        return inputs, tuple(sorted(label for label in uses if label < 0 or uses[label] == 1))
    output = _read_term(right, sum(label < 0 for label in uses))
    for label in output:
        if label not in uses:
            raise RuntimeError(f"einsum: {describe(label)} is in the result but in no operand")
        if output.count(label) > 1:
            raise RuntimeError(f"einsum: {describe(label)} is in the result twice")
    return inputs, output
