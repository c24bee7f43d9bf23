"""Matrices that are built or filled along a diagonal."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Sequence

from tinytensor._cext.dtypes import promote_types
from tinytensor._tensor import Tensor
from tinytensor._types import Size
from tinytensor.devices.interface import Number
from tinytensor.operators._shapes import check_ranks
from tinytensor.operators.declare import (
    FUNCTION,
    FUNCTIONS,
    METHOD,
    StrictBool,
    composite,
    primitive,
)
from tinytensor.operators.views import atleast_2d


def _blocks_of(whole: Tensor, shapes: Iterable[Size]) -> Iterator[Tensor]:
    top = left = 0
    for height, width in shapes:
        yield whole[top : top + height, left : left + width]
        top, left = top + height, left + width


@primitive()
def _block_diag(blocks: Sequence[Tensor]) -> Tensor:
    dtype = functools.reduce(promote_types, [block.dtype for block in blocks])
    result = blocks[0].new_zeros([sum(x.size(dim) for x in blocks) for dim in (0, 1)], dtype=dtype)
    for place, block in zip(_blocks_of(result, (x.shape for x in blocks)), blocks, strict=True):
        place.copy_(block)
    return result


_block_diag.joint_gradient("blocks")(
    lambda grad, blocks_shape, *, needs: list(_blocks_of(grad, blocks_shape))
)


@composite(FUNCTION)
def block_diag(*tensors: Tensor) -> Tensor:
    """A matrix with the tensors corner to corner along its diagonal. A vector is one row."""
    check_ranks("block_diag", tensors, range(3), "at most 2 dimensions")
    if not tensors:
        return FUNCTIONS["empty"](1, 0)
    return _block_diag(atleast_2d(tensors))


@composite()
def diagflat(input: Tensor, offset: int = 0) -> Tensor:
    """A square matrix with all the elements, in row-major order, on one diagonal."""
    return input.flatten().diag_embed(offset)


@composite(METHOD)
def fill_diagonal_(input: Tensor, fill_value: Number, wrap: StrictBool = False) -> Tensor:
    """Fill the places whose indices are all equal.

    With `wrap`, the diagonal of a tall matrix leaves out a row at its end and starts again.
    """
    if input.ndim < 2 or (input.ndim > 2 and len(set(input.shape)) > 1):
        raise RuntimeError(
            f"fill_diagonal_: needs a matrix, or more dimensions of one size, got shape "
            f"{tuple(input.shape)}"
        )
    line = input
    while line.ndim > 1:
        line = line.diagonal()
    line.fill_(fill_value)
    period = input.size(1) + 1
    if wrap and len(input) > period:
        whole = len(input) // period
        input[: whole * period].unflatten(0, (whole, period)).diagonal(0, 1, 2).fill_(fill_value)
        input[whole * period :].diagonal().fill_(fill_value)
    return input
