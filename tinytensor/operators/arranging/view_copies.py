"""Views under other terms: as row-major copies, and as pieces that may be written to."""

from __future__ import annotations

from typing import Any

from tinytensor._cext.dtypes import DType
from tinytensor._tensor import Tensor
from tinytensor.operators import joining, slices
from tinytensor.operators._indices import row_major_copy
from tinytensor.operators.declare import FUNCTION, Ints, composite, primitive


@composite(FUNCTION)
def alias_copy(input: Tensor) -> Tensor:
    """A copy of the whole tensor."""
    return row_major_copy(input)


@composite(FUNCTION)
def detach_copy(input: Tensor) -> Tensor:
    """A copy of what `detach` shows."""
    return row_major_copy(input.detach())


@composite(FUNCTION)
def as_strided_copy(
    input: Tensor, size: Ints, stride: Ints, storage_offset: int | None = None
) -> Tensor:
    """A copy of what `as_strided` shows."""
    return row_major_copy(input.as_strided(size, stride, storage_offset))


@composite(FUNCTION)
def diagonal_copy(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    """A copy of what `diagonal` shows."""
    return row_major_copy(input.diagonal(offset, dim1, dim2))


@composite(FUNCTION)
def expand_copy(input: Tensor, size: Ints, *, implicit: bool = False) -> Tensor:
    """A copy of what `expand` shows."""
    return row_major_copy(input.expand(size))


@composite()
def narrow_copy(input: Tensor, dim: int, start: int, length: int) -> Tensor:
    """A copy of what `narrow` shows."""
    if dim >= input.ndim:
        raise RuntimeError(f"narrow_copy: shape {tuple(input.shape)} has no dimension {dim}")
    return row_major_copy(input.narrow(dim, start, length))


@composite(FUNCTION)
def permute_copy(input: Tensor, dims: Ints) -> Tensor:
    """A copy of what `permute` shows."""
    return row_major_copy(input.permute(dims))


@composite(FUNCTION)
def select_copy(input: Tensor, dim: int, index: int) -> Tensor:
    """A copy of what `select` shows."""
    return row_major_copy(input.select(dim, index))


@composite(FUNCTION)
def slice_copy(
    input: Tensor, dim: int = 0, start: int | None = None, end: int | None = None, step: int = 1
) -> Tensor:
    """A copy of the slice `start:end:step` along `dim`."""
    return row_major_copy(slices.slice_along("slice_copy", input, dim, start, end, step))


@composite(FUNCTION)
def squeeze_copy(input: Tensor, dim: Ints | None = None) -> Tensor:
    """A copy of what `squeeze` shows."""
    return row_major_copy(input.squeeze() if dim is None else input.squeeze(dim))


@composite(FUNCTION)
def t_copy(input: Tensor) -> Tensor:
    """A copy of what `t` shows."""
    return row_major_copy(input.t())


@composite(FUNCTION)
def transpose_copy(input: Tensor, dim0: int, dim1: int) -> Tensor:
    """A copy of what `transpose` shows."""
    return row_major_copy(input.transpose(dim0, dim1))


@composite(FUNCTION)
def unfold_copy(input: Tensor, dimension: int, size: int, step: int) -> Tensor:
    """A copy of what `unfold` shows."""
    return row_major_copy(input.unfold(dimension, size, step))


@composite(FUNCTION)
def unsqueeze_copy(input: Tensor, dim: int) -> Tensor:
    """A copy of what `unsqueeze` shows."""
    return row_major_copy(input.unsqueeze(dim))


@composite(FUNCTION)
def view_as_complex_copy(input: Tensor) -> Tensor:
    """A copy of what `view_as_complex` shows."""
    return row_major_copy(slices.view_as_complex(input))


@composite(FUNCTION)
def view_as_real_copy(input: Tensor) -> Tensor:
    """A copy of what `view_as_real` shows."""
    return row_major_copy(slices.view_as_real(input))


@composite(FUNCTION)
def view_copy(input: Tensor, size: Any = None, *, dtype: DType | None = None) -> Tensor:
    """A copy under a new shape or dtype, as `view` would give it, whatever the strides."""
    if size is None and dtype is None:
        raise TypeError("view_copy: needs a shape or a dtype")
    copy = row_major_copy(input) if size is None else row_major_copy(input).view(size)
    return copy if dtype is None else copy.view(dtype)


@composite(FUNCTION)
def split_copy(input: Tensor, split_size: int, dim: int = 0) -> tuple[Tensor, ...]:
    """A copy of each piece that `split` shows."""
    return tuple(map(row_major_copy, input.split(split_size, dim)))


@composite(FUNCTION)
def split_with_sizes_copy(input: Tensor, split_sizes: Ints, dim: int = 0) -> tuple[Tensor, ...]:
    """A copy of each piece that `split_with_sizes` shows."""
    return tuple(map(row_major_copy, input.split_with_sizes(split_sizes, dim)))


@composite(FUNCTION)
def unbind_copy(input: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    """A copy of each piece that `unbind` shows."""
    return tuple(map(row_major_copy, input.unbind(dim)))


@primitive(outputs=-1)
def unsafe_split_with_sizes(input: Tensor, split_sizes: Ints, dim: int = 0) -> tuple[Tensor, ...]:
    """`split_with_sizes`, but the tape does not know that the pieces share the input's memory.

    So they may be written to. Gradients are right unless the input is also used or written to.
    """
    return tuple(piece.data for piece in input.split_with_sizes(split_sizes, dim))


unsafe_split_with_sizes.gradient(joining.join_pieces)


def _as_unsafe(input: Tensor, pieces: tuple[Tensor, ...], dim: int) -> tuple[Tensor, ...]:
    return unsafe_split_with_sizes(input, [piece.size(dim) for piece in pieces], dim)


@composite()
def unsafe_split(input: Tensor, split_size: int, dim: int = 0) -> tuple[Tensor, ...]:
    """The pieces of `split`, on the terms of `unsafe_split_with_sizes`."""
    return _as_unsafe(input, input.detach().split(split_size, dim), dim)


@composite()
def unsafe_chunk(input: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    """The pieces of `chunk`, on the terms of `unsafe_split_with_sizes`."""
    return _as_unsafe(input, input.detach().chunk(chunks, dim), dim)
