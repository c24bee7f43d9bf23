"""Building on the diagonal, listing tuples of elements, and limiting the norms of slices."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from tinytensor._cext.dtypes import promote_types
from tinytensor._cext.tensor import wrap_dim
from tinytensor._tensor import Tensor
from tinytensor._types import Size
from tinytensor.devices.interface import Number
from tinytensor.operators._indices import positions
from tinytensor.operators._operands import is_inexact
from tinytensor.operators._precision import widen
from tinytensor.operators.declare import (
    FUNCTION,
    FUNCTIONS,
    IN_PLACE,
    METHOD,
    StrictBool,
    composite,
    primitive,
)
from tinytensor.operators.joining import stack
from tinytensor.operators.views import atleast_2d, meshgrid


def _check_ranks(name: str, tensors: tuple[Any, ...], ranks: range, wanted: str) -> None:
    for tensor in tensors:
        if not isinstance(tensor, Tensor):
            raise TypeError(f"{name}: expected tensors, got {type(tensor).__name__}")
        if tensor.ndim not in ranks:
            raise RuntimeError(f"{name}: needs {wanted}, got shape {tuple(tensor.shape)}")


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
    _check_ranks("block_diag", tensors, range(3), "at most 2 dimensions")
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


@composite(FUNCTION)
def cartesian_prod(*tensors: Tensor) -> Tensor:
    """A row for each way to take one element from every vector. One vector alone stays as it is."""
    _check_ranks("cartesian_prod", tensors, range(1, 2), "vectors")
    if len(tensors) == 1:
        return tensors[0]
    return stack(meshgrid(*tensors), -1).flatten(0, -2)


@composite(FUNCTION)
def combinations(input: Tensor, r: int = 2, with_replacement: StrictBool = False) -> Tensor:
    """A row for each choice of `r` elements of a vector, in the order of `itertools`."""
    _check_ranks("combinations", (input,), range(1, 2), "a vector")
    if r < 0:
        raise RuntimeError(f"combinations: r must not be negative, got {r}")
    # Without replacement, place k is k more than in a choice with replacement from fewer elements.
    size = len(input) if with_replacement else len(input) - r + 1
    if r == 0 or size <= 0:
        return input[:0].unsqueeze(1).repeat(1, r) if r else input.new_empty(0)
    columns = [positions(input, size)]
    for length in range(2, r + 1):  # each row goes on with every place from its last one up
        counts, rows = size - columns[-1], math.comb(size + length - 1, length)
        parents = counts.repeat_interleave(output_size=rows)
        following = positions(input, rows, size) - counts.cumsum(0)[parents]
        columns = [*(column[parents] for column in columns), following]
    places = stack(columns, 1)
    return input[places if with_replacement else places + positions(input, r)]


@composite(FUNCTION | METHOD | IN_PLACE)
def renorm(input: Tensor, p: Number, dim: int, maxnorm: Number) -> Tensor:
    """Scale down each slice along `dim` whose `p`-norm is above `maxnorm`, until it is that."""
    if isinstance(p, complex) or isinstance(maxnorm, complex) or not (p > 0 and maxnorm >= 0):
        raise RuntimeError(f"renorm: needs p > 0 and maxnorm >= 0, got {p} and {maxnorm}")
    if input.ndim < 2 or not is_inexact(input.dtype):
        raise RuntimeError(
            f"renorm: needs floating-point or complex numbers in 2 dimensions or more, got "
            f"{input.dtype._name} of shape {tuple(input.shape)}"
        )
    dim = wrap_dim(dim, input.ndim, "renorm")
    if input.numel() == 0 or maxnorm == math.inf:
        return input.clone()
    wide = widen(input)
    norms = wide.norm(p, [other for other in range(input.ndim) if other != dim], keepdim=True)
    scales = (maxnorm / (norms + 1e-7)).where(norms > maxnorm, 1)
    return (wide * scales).to(input.dtype).contiguous()
