"""Tuples of names. None is a dimension with no name, which matches any."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

Names = tuple[str | None, ...]


def checked(operator: str, names: Sequence[Any], rank: int) -> Names:
    if not isinstance(names, (tuple, list)) or not all(isinstance(n, str | None) for n in names):
        raise TypeError(f"{operator}: names are a tuple of strings or None, got {names!r}")
    given = [name for name in names if name is not None]
    if len(names) != rank:
        raise RuntimeError(f"{operator}: {rank} dimensions need {rank} names, got {tuple(names)}")
    if not all(name.isidentifier() for name in given) or len(set(given)) != len(given):
        raise RuntimeError(f"{operator}: names must be different identifiers, got {tuple(names)}")
    return tuple(names)


def position(operator: str, names: Names, dim: Any) -> Any:
    """`dim` with numbers in place of names, also inside a sequence."""
    if isinstance(dim, (tuple, list)):
        return tuple(position(operator, names, item) for item in dim)
    if not isinstance(dim, str):
        return dim
    if dim not in names:
        raise RuntimeError(f"{operator}: no dimension is named {dim!r} in {names}")
    return names.index(dim)


def around_ellipsis(operator: str, names: Sequence[Any]) -> tuple[Names, Names | None]:
    """Those before `...`, and those after it or None if there is none. One list may hold all."""
    if len(names) == 1 and isinstance(names[0], (tuple, list)):
        names = names[0]
    places = [place for place, name in enumerate(names) if name is ... or name == "..."]
    if len(places) > 1:
        raise RuntimeError(f"{operator}: takes at most one '...', got {tuple(names)}")
    if not places:
        return tuple(names), None
    return tuple(names[: places[0]]), tuple(names[places[0] + 1 :])


def filled_in(operator: str, names: Sequence[Any], current: Names) -> Names:
    """With the current names in place of `...`."""
    before, after = around_ellipsis(operator, names)
    if after is not None:
        before += current[len(before) : max(len(current) - len(after), 0)] + after
    return checked(operator, before, len(current))


def unified(operator: str, *operands: Names) -> Names:
    """The names after broadcasting. They line up from the right, as sizes do."""
    result = []
    for column in itertools.zip_longest(*map(reversed, operands)):
        first, *others = list(dict.fromkeys(name for name in column if name)) or [None]
        if others or (first is not None and first in result):
            problem = f"{first!r} meets {others[0]!r}" if others else f"{first!r} is misaligned"
            raise RuntimeError(
                f"{operator}: names {' and '.join(map(str, operands))} do not match from the "
                f"right: {problem}; use align_to or rename"
            )
        result.append(first)
    return tuple(reversed(result))


def of_product(operator: str, first: Names, second: Names) -> Names:
    """The names of a matrix product."""
    inner, columns = (second[0], ()) if len(second) == 1 else (second[-2], second[-1:])
    if inner and first[-1] and inner != first[-1]:
        raise RuntimeError(
            f"{operator}: would sum over {first[-1]!r} of {first} together with {inner!r} of "
            f"{second}; use align_to or rename"
        )
    names = unified(operator, first[:-2], second[:-2]) + first[-2:-1] + columns
    return checked(operator, names, len(names))
