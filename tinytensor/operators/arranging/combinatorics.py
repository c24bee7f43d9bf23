"""Listing tuples of elements."""

from __future__ import annotations

import math

from tinytensor._cext.dtypes import int64
from tinytensor._tensor import Tensor
from tinytensor.operators._indices import positions
from tinytensor.operators._shapes import check_ranks
from tinytensor.operators.declare import (
    FUNCTION,
    StrictBool,
    composite,
)
from tinytensor.operators.joining import stack
from tinytensor.operators.views import meshgrid


@composite(FUNCTION)
def cartesian_prod(*tensors: Tensor) -> Tensor:
    """A row for each way to take one element from every vector. One vector alone stays as it is."""
    check_ranks("cartesian_prod", tensors, range(1, 2), "vectors")
    if len(tensors) == 1:
        return tensors[0]
    return stack(meshgrid(*tensors), -1).flatten(0, -2)


@composite(FUNCTION)
def combinations(input: Tensor, r: int = 2, with_replacement: StrictBool = False) -> Tensor:
    """A row for each choice of `r` elements of a vector, in the order of `itertools`."""
    check_ranks("combinations", (input,), range(1, 2), "a vector")
    if r < 0:
        raise RuntimeError(f"combinations: r must not be negative, got {r}")
    # Without replacement, place k is k more than in a choice with replacement from fewer elements.
    size = len(input) if with_replacement else len(input) - r + 1
    if r == 0 or size <= 0:
        return input[:0].unsqueeze(1).repeat(1, r) if r else input.new_empty(0)
    # Allocated first, so that a result beyond all memory is refused before the work begins.
    places = input.new_empty(math.comb(size + r - 1, r), r, dtype=int64)
    columns = [positions(input, size)]
    for length in range(2, r + 1):  # each row goes on with every place from its last one up
        counts, rows = size - columns[-1], math.comb(size + length - 1, length)
        parents = counts.repeat_interleave(output_size=rows)
        following = positions(input, rows, size) - counts.cumsum(0)[parents]
        columns = [*(column[parents] for column in columns), following]
    places.copy_(stack(columns, 1))
    return input[places if with_replacement else places + positions(input, r)]
