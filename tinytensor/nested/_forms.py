"""The shape of a nested tensor. It lives on the host, so no operator waits for a device."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import tinytensor as tt
from tinytensor._tensor import Tensor
from tinytensor._types import Size, device
from tinytensor._types import layout as Layout

_numbers = itertools.count(1)


class Ragged:
    """The size of a dimension that differs between components. It prints as j1, j2 and so on."""

    def __init__(self, lengths: Iterable[int], offsets: Tensor | None = None) -> None:
        self.lengths = tuple(lengths)
        self.starts = (0, *itertools.accumulate(self.lengths))
        self.total, self.longest = self.starts[-1], max(self.lengths, default=0)
        self.given_offsets = offsets
        self._number = next(_numbers)
        self._tensors: dict[tuple[str, device], Tensor] = {}

    def __repr__(self) -> str:
        return f"j{self._number}"

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Ragged) and self.lengths == other.lengths)

    def __hash__(self) -> int:
        return hash(self.lengths)

    def _kept(self, name: str, where: device, make: Callable[[], Tensor]) -> Tensor:
        if (name, where) not in self._tensors:
            with tt.inference_mode(False):  # a later call may save it for backward
                self._tensors[name, where] = make().to(where)
        return self._tensors[name, where]

    def offsets(self, where: device) -> Tensor:
        """Where each component starts, and then where the last one ends."""
        if self.given_offsets is not None:
            return self.given_offsets.to(where)
        return self._kept("offsets", where, lambda: _on_host(self.starts))

    def counts(self, where: device) -> Tensor:
        return self._kept("counts", where, lambda: _on_host(self.lengths))

    def owners(self, where: device) -> Tensor:
        """For each place along the packed dimension, the component that it belongs to."""
        return self._kept("owners", where, lambda: _on_host(self.lengths).repeat_interleave())

    def places(self, starts: Iterable[int], where: device) -> Tensor:
        """Where each packed place lies, if the components begin at `starts` instead."""
        shifts = _on_host([new - old for new, old in zip(starts, self.starts, strict=False)])
        host = shifts.device
        return (shifts[self.owners(host)] + tt.arange(self.total, device=host)).to(where)


def _on_host(numbers: Sequence[int]) -> Tensor:
    return tt.tensor(numbers, dtype=tt.int64, device="cpu")


class RaggedShape(Size):
    """A Size that may hold a `Ragged`."""

    def __new__(cls, sizes: Iterable[Any] = ()) -> RaggedShape:
        return tuple.__new__(cls, sizes)

    def __getitem__(self, index: Any) -> Any:
        found = tuple(self)[index]
        return RaggedShape(found) if isinstance(index, slice) else found

    def __add__(self, other: Any) -> Size:
        return RaggedShape((*self, *other))

    def __radd__(self, other: Any) -> Size:
        return RaggedShape((*other, *self))


@dataclass(frozen=True)
class Form:
    """`batch` components with these `sizes`, and how one dense tensor holds them all.

    With exactly one ragged dimension, the components are joined along it, and `dim` says which it
    is. Otherwise `dim` is None, and they lie flattened, end to end.
    """

    layout: Layout = field(compare=False)
    batch: int
    sizes: tuple[Any, ...]  # each an int or a Ragged
    dim: int | None = field(init=False)

    def __post_init__(self) -> None:
        ragged = self.ragged_dims()
        object.__setattr__(self, "dim", ragged[0] if len(ragged) == 1 else None)

    @classmethod
    def of(cls, kind: Layout, shapes: Sequence[Size], ragged: Collection[int] = ()) -> Form:
        """The dimensions in `ragged` count as ragged even if their sizes happen to agree."""
        columns = list(zip(*shapes, strict=True))
        ragged = {*ragged, *(dim for dim, sizes in enumerate(columns) if len(set(sizes)) > 1)}
        sizes = [Ragged(s) if dim in (ragged or {0}) else s[0] for dim, s in enumerate(columns)]
        return cls(kind, len(shapes), tuple(sizes))

    def __str__(self) -> str:
        return str((self.batch, *self.sizes))

    @property
    def ragged(self) -> Ragged:
        assert self.dim is not None
        return self.sizes[self.dim]

    def ragged_dims(self) -> list[int]:
        return [dim for dim, size in enumerate(self.sizes) if isinstance(size, Ragged)]

    def lengths(self, dim: int) -> tuple[int, ...]:
        size = self.sizes[dim]
        return size.lengths if isinstance(size, Ragged) else (size,) * self.batch

    def shapes(self) -> list[tuple[int, ...]]:
        """Of each component."""
        columns = [self.lengths(dim) for dim in range(len(self.sizes))]
        return list(zip(*columns, strict=True)) if columns else [()] * self.batch

    @functools.cached_property
    def flat_starts(self) -> tuple[int, ...]:
        """Where each flattened component starts, and then where the last one ends."""
        return (0, *itertools.accumulate(map(math.prod, self.shapes())))

    def padded_shape(self) -> tuple[int, ...]:
        return (self.batch, *(s.longest if isinstance(s, Ragged) else s for s in self.sizes))

    def numel(self) -> int:
        if self.dim is None:
            return self.flat_starts[-1]
        return math.prod(s.total if isinstance(s, Ragged) else s for s in self.sizes)

    def around(self, values: Tensor, dim: int, ragged: Ragged | None = None) -> Form:
        """The form of packed `values`, which have our ragged dimension, or another, at `dim`."""
        ragged, shape = ragged or self.ragged, tuple(values.shape)
        assert shape[dim] == ragged.total
        return Form(self.layout, len(ragged.lengths), (*shape[:dim], ragged, *shape[dim + 1 :]))
