"""Names and ranges for the sizes that an exported model leaves open."""

from __future__ import annotations

import math
from typing import ClassVar

__all__ = ["Dim", "dims"]


class Dim:
    """A size that may vary from `min` to `max`. Dimensions with one name have one size.

    `Dim.DYNAMIC` is one without a name, `Dim.AUTO` one that is fixed if the model fixes it, and
    `Dim.STATIC` is fixed. `2 * dim + 1` gives another.
    """

    AUTO: ClassVar[Dim]
    DYNAMIC: ClassVar[Dim]
    STATIC: ClassVar[Dim]
    _hint = ""  # which of those three this is

    def __init__(self, name: str, *, min: int | None = None, max: int | None = None) -> None:
        if not isinstance(name, str) or not name.isidentifier():
            raise ValueError(f"Dim: the name must be an identifier, got {name!r}")
        self.__name__, self.min = name, 0 if min is None else min
        self.max = math.inf if max is None else max
        if not 0 <= self.min < self.max:
            raise ValueError(f"Dim: needs 0 <= min < max, got {min} and {max}")

    def __call__(self, min: int | None = None, max: int | None = None) -> Dim:
        """`Dim.AUTO` or `Dim.DYNAMIC` with a range."""
        if not self._hint:
            raise TypeError(f"Dim: {self.__name__!r} has its range already")
        return _hinted(self._hint, min, max)

    def _derived(self, name: str, scale: int, offset: int) -> Dim:
        if type(scale) is not int or type(offset) is not int or scale < 1:
            raise NotImplementedError(f"Dim: {name} is not a positive int times a Dim, plus an int")
        derived = Dim("derived")
        derived.__name__ = name
        derived.min, derived.max = max(self.min * scale + offset, 0), self.max * scale + offset
        return derived

    def __add__(self, other: int) -> Dim:
        return self._derived(f"{self.__name__} + {other}", 1, other)

    def __sub__(self, other: int) -> Dim:
        return self._derived(f"{self.__name__} - {other}", 1, -other)

    def __mul__(self, other: int) -> Dim:
        name = self.__name__ if self.__name__.isidentifier() else f"({self.__name__})"
        return self._derived(f"{other}*{name}", other, 0)

    __radd__, __rmul__ = __add__, __mul__

    def __repr__(self) -> str:
        return f"Dim({self.__name__!r}, min={self.min}, max={self.max})"


def _hinted(hint: str, min: int | None = None, max: int | None = None) -> Dim:
    dim = Dim(hint, min=min, max=max)
    dim._hint = hint
    return dim


Dim.AUTO, Dim.DYNAMIC, Dim.STATIC = map(_hinted, ("AUTO", "DYNAMIC", "STATIC"))


def dims(*names: str, min: int | None = None, max: int | None = None) -> tuple[Dim, ...]:
    """A `Dim` for each name."""
    return tuple(Dim(name, min=min, max=max) for name in names)
