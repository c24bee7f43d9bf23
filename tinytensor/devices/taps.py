"""How a resampling mixes the entries of one dimension, as fused kernels are told it."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy

Array = numpy.ndarray[Any, Any]
_Form = TypeVar("_Form")


class Taps:
    """A sparse matrix: tap `t` adds `weights[t] * input[sources[t]]` to `output[targets[t]]`.

    It depends on sizes alone, so it is worked out on the host. The taps are in order of target.
    """

    def __init__(
        self, outputs: int, inputs: int, targets: Array, sources: Array, weights: Array
    ) -> None:
        self.outputs, self.inputs = outputs, inputs
        self.targets, self.sources, self.weights = targets, sources, weights
        self.counts = numpy.bincount(targets, minlength=outputs)
        self._derived: dict[Any, Any] = {}

    @classmethod
    def from_rows(cls, inputs: int, sources: Array, weights: Array, used: Any = True) -> Taps:
        """From one row for each output. A source outside the input means the nearest edge."""
        targets = numpy.arange(len(sources))[:, None]
        *columns, used = numpy.broadcast_arrays(targets, sources.clip(0, inputs - 1), weights, used)
        targets, sources, weights = (column[used] for column in columns)
        firsts = numpy.flatnonzero(numpy.diff(targets * inputs + sources, prepend=-1))
        merged = numpy.add.reduceat(weights, firsts)  # those that the edge brought together
        return cls(len(used), inputs, targets[firsts], sources[firsts], merged)

    @functools.cached_property
    def transposed(self) -> Taps:
        order = self.sources.argsort(kind="stable")
        columns = (self.sources, self.targets, self.weights)
        return Taps(self.inputs, self.outputs, *(column[order] for column in columns))

    @functools.cached_property
    def copies(self) -> bool:
        """Whether each output is one of the inputs."""
        return bool((self.counts == 1).all() and (self.weights == 1).all())

    def derived(self, make: Callable[..., _Form], *options: Any) -> _Form:
        """`make(self, *options)`, which is worked out once and lives as long as these taps."""
        if (make, options) not in self._derived:
            self._derived[make, options] = make(self, *options)
        return self._derived[make, options]


# One for each of the last dimensions. None leaves a dimension as it is.
TapsByDimension = tuple[Taps | None, ...]


def cheapest_order(taps: TapsByDimension, first_dim: int) -> list[tuple[int, Taps]]:
    """Each dimension with its taps. An inner one costs most, so it goes where the data is least."""
    passes = [(dim, along) for dim, along in enumerate(taps, first_dim) if along]
    shrinking = [each for each in passes if each[1].outputs < each[1].inputs]
    return shrinking + [each for each in passes[::-1] if each not in shrinking]
