"""How a resampling mixes the entries of one dimension, as fused kernels are told it."""

from __future__ import annotations

import functools
from typing import Any

import numpy

Array = numpy.ndarray[Any, Any]


class Taps:
    """A sparse matrix: tap `t` adds `weights[t] * input[sources[t]]` to `output[targets[t]]`.

    It depends on sizes alone, so it is worked out on the host. The taps are in order of target.
    """

    def __init__(
        self, outputs: int, inputs: int, targets: Array, sources: Array, weights: Array
    ) -> None:
        cells, cell_of_tap = numpy.unique(targets * inputs + sources, return_inverse=True)
        self.outputs, self.inputs = outputs, inputs
        self.targets, self.sources = numpy.divmod(cells.astype(numpy.int64), inputs)
        self.weights = numpy.bincount(cell_of_tap, weights)  # taps between the same two are merged
        self.counts = numpy.bincount(self.targets, minlength=outputs)

    @classmethod
    def from_rows(cls, inputs: int, sources: Array, weights: Array, used: Any = True) -> Taps:
        """From one row for each output. A source outside the input means the nearest edge."""
        targets = numpy.arange(len(sources))[:, None]
        *columns, used = numpy.broadcast_arrays(targets, sources.clip(0, inputs - 1), weights, used)
        return cls(len(sources), inputs, *(column[used] for column in columns))

    @functools.cached_property
    def transposed(self) -> Taps:
        return Taps(self.inputs, self.outputs, self.sources, self.targets, self.weights)


# One for each of the last dimensions. None leaves a dimension as it is.
TapsByDimension = tuple[Taps | None, ...]
