"""Copies with the elements repeated, reversed or rotated, and parts of matrices."""

from __future__ import annotations

from typing import Any

from tinytensor._cext import layout
from tinytensor._cext.dtypes import int32, int64
from tinytensor._cext.tensor import wrap_dim
from tinytensor._tensor import Tensor
from tinytensor.operators._indices import check_range, positions, row_major_copy
from tinytensor.operators._shapes import distinct_dims, resized
from tinytensor.operators.declare import (
    METHOD,
    Ints,
    composite,
    fused,
    mutating,
    primitive,
)
from tinytensor.operators.joining import cat
from tinytensor.operators.views import _reshape_copy


@composite(METHOD)
def repeat(input: Tensor, repeats: Ints) -> Tensor:
    """Copies of the whole tensor side by side, so many along each dimension."""
    if len(repeats) < input.ndim or min(repeats, default=0) < 0:
        raise RuntimeError(
            f"repeat: needs a count of 0 or more for each of {input.ndim} dimensions, got {repeats}"
        )
    shape = (1,) * (len(repeats) - input.ndim) + tuple(input.shape)
    spaced: list[int] = []
    expanded: list[int] = []
    for count, size in zip(repeats, shape, strict=True):
        spaced += (size,) if count == 1 else (1, size)
        expanded += (size,) if count == 1 else (count, size)
    final = [count * size for count, size in zip(repeats, shape, strict=True)]
    return _reshape_copy(input.view(spaced).expand(expanded), final)


@composite()
def tile(input: Tensor, dims: Ints) -> Tensor:
    """`repeat`, with a count of 1 for any leading dimensions that have none."""
    return repeat(input, (1,) * (input.ndim - len(dims)) + tuple(dims))


def _repeated_places(repeats: Tensor, output_size: int | None) -> Tensor:
    """Each position `i`, `repeats[i]` times over."""
    name = "repeat_interleave"
    if repeats.ndim != 1:
        raise RuntimeError(f"{name}: the repeats must be a vector, got {tuple(repeats.shape)}")
    if repeats.dtype not in (int32, int64):
        raise NotImplementedError(
            f"{name}: repeats must be int64 or int32, got {repeats.dtype._name}"
        )
    ends = repeats.cumsum(0)
    total = output_size if output_size is not None else int(ends[-1]) if len(ends) else 0
    try:
        check_range(name, repeats.to(int64), 0, total + 1)
        check_range(name, ends[-1:], total, total + 1)
    except IndexError:
        raise RuntimeError(
            f"{name}: the repeats must be 0 or more, and add up to {total}"
        ) from None
    # The position goes up by one wherever a run ends.
    steps = ends.new_zeros(total + 1).index_add_(0, ends, ends.new_ones(len(ends)))
    return steps[: total if len(ends) else 0].cumsum(0)


@composite()
def repeat_interleave(
    input: Tensor | None = None,
    repeats: Any = None,
    dim: int | None = None,
    *,
    output_size: int | None = None,
) -> Tensor:
    """Each entry along `dim` several times in a row. `repeats` is one count, or one for each.

    With no `dim`, the input is flattened. Given only the repeats, it repeats 0, 1, 2 and so on.
    """
    name = "repeat_interleave"
    if input is None or repeats is None:
        counts = repeats if input is None else input
        if not isinstance(counts, Tensor) or dim is not None:
            raise TypeError(f"{name}: needs an input and its repeats, or a tensor of repeats alone")
        return _repeated_places(counts, output_size).to(counts.dtype)
    if dim is None:
        input, dim = input.flatten(), 0
    size, dim = input.size(dim), wrap_dim(dim, input.ndim, name)
    if isinstance(repeats, Tensor):
        if repeats.ndim > 1 or repeats.numel() not in (1, size):
            raise RuntimeError(f"{name}: needs 1 or {size} repeats, got {tuple(repeats.shape)}")
        return input.index_select(dim, _repeated_places(repeats.expand(size), output_size))
    if not hasattr(repeats, "__index__"):
        raise TypeError(f"{name}: repeats must be an int or a tensor, got {type(repeats).__name__}")
    if repeats < 0 or output_size not in (None, size * repeats):
        raise RuntimeError(f"{name}: {repeats} repeats of {size} entries do not make {output_size}")
    expanded = input.unsqueeze(dim + 1).expand(resized(input.shape, dim, size, repeats))
    return _reshape_copy(expanded, resized(input.shape, dim, size * repeats))


# Reversing and rotating.


@fused()
def _flip(input: Tensor, dims: Ints) -> Tensor:
    result = input
    for dim in dims:
        size = input.shape[dim]
        result = result.index_select(dim, positions(input, size, size - 1, -1))
    return layout.allocate_like(input).copy_(result)


_flip.gradient(lambda grad, dims: _flip(grad, dims))


@composite()
def flip(input: Tensor, dims: Ints) -> Tensor:
    """A copy with the order reversed along each of `dims`."""
    dims = distinct_dims("flip", dims, input.ndim)
    return _flip(input, dims) if dims and input.numel() > 1 else input.clone()


@composite()
def fliplr(input: Tensor) -> Tensor:
    """`flip` along dimension 1."""
    if input.ndim < 2:
        raise RuntimeError(f"fliplr: needs 2 dimensions or more, got {input.ndim}")
    return flip(input, (1,))


@composite()
def flipud(input: Tensor) -> Tensor:
    """`flip` along dimension 0."""
    if input.ndim < 1:
        raise RuntimeError("flipud: needs 1 dimension or more, got 0")
    return flip(input, (0,))


@composite(METHOD)
def __reversed__(input: Tensor) -> Tensor:
    """A copy with the entries along dimension 0 in reverse order."""
    return flip(input, (0,)) if input.ndim else input


@composite()
def roll(input: Tensor, shifts: Ints, dims: Ints = ()) -> Tensor:
    """Shift the entries along `dims`; those that leave at one end return at the other.

    With no `dims`, the elements are shifted in row-major order.
    """
    if not dims and len(shifts) == 1:
        return roll(input.flatten(), shifts, (0,)).view(input.shape)
    if not shifts or len(shifts) != len(dims):
        raise RuntimeError(f"roll: needs one shift for each of the dims {dims}, got {shifts}")
    for shift, dim in zip(shifts, dims, strict=True):
        size = input.size(wrap_dim(dim, input.ndim, "roll"))
        wrapped = shift % size if size else 0
        input = cat(input.split((size - wrapped, wrapped), dim)[::-1], dim)
    return input


@composite()
def rot90(input: Tensor, k: int = 1, dims: Ints = (0, 1)) -> Tensor:
    """`k` quarter turns in the plane of `dims`, from the first of them towards the second."""
    if len(dims) != 2 or input.ndim < 2 or not all(-input.ndim <= d < input.ndim for d in dims):
        raise RuntimeError(f"rot90: needs two of the {input.ndim} dimensions, got {dims}")
    first, second = distinct_dims("rot90", dims, input.ndim)
    if k % 2:
        return flip(input, (second if k % 4 == 1 else first,)).transpose_(first, second)
    return flip(input, dims) if k % 4 else _reshape_copy(input, input.shape)


# Parts of matrices.


@fused(writes=["matrices"])
def _clear_beyond(matrices: Tensor, diagonal: int, lower: bool) -> None:
    edge = positions(matrices, matrices.size(-2), diagonal).unsqueeze(1)
    columns = positions(matrices, matrices.size(-1))
    matrices.masked_fill_(columns > edge if lower else columns < edge, 0)


def _keep_triangle(name: str, matrices: Tensor, diagonal: int) -> Tensor:
    if matrices.ndim < 2:
        raise RuntimeError(f"{name}: needs 2 dimensions or more, got {matrices.ndim}")
    diagonal = max(-matrices.size(-2), min(diagonal, matrices.size(-1)))
    _clear_beyond(matrices, diagonal, name == "tril")
    return matrices


@primitive()
def tril(input: Tensor, diagonal: int = 0) -> Tensor:
    """Each matrix with zeros above a diagonal. Diagonal 0 is the main one, and 1 the next above."""
    return _keep_triangle("tril", row_major_copy(input), diagonal)


@primitive()
def triu(input: Tensor, diagonal: int = 0) -> Tensor:
    """Each matrix with zeros below a diagonal. Diagonal 0 is the main one, and 1 the next above."""
    return _keep_triangle("triu", row_major_copy(input), diagonal)


@mutating()
def tril_(input: Tensor, diagonal: int = 0) -> Tensor:
    """`tril`, stored in place."""
    _keep_triangle("tril", input.data, diagonal)  # `data`, so that the write is counted only once
    return input


@mutating()
def triu_(input: Tensor, diagonal: int = 0) -> Tensor:
    """`triu`, stored in place."""
    _keep_triangle("triu", input.data, diagonal)
    return input


tril.gradient(lambda grad, diagonal: tril(grad, diagonal))
triu.gradient(lambda grad, diagonal: triu(grad, diagonal))
tril_.gradient(lambda grad, diagonal: tril(grad, diagonal))
triu_.gradient(lambda grad, diagonal: triu(grad, diagonal))


@primitive()
def diag_embed(input: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """Square matrices across `dim1` and `dim2` of the result, with `input` on one diagonal."""
    side = input.size(-1) + abs(offset)
    shape = list(input.shape[:-1])
    for dim in sorted(distinct_dims("diag_embed", (dim1, dim2), input.ndim + 1)):
        shape.insert(dim, side)
    result = input.new_zeros(shape)
    result.diagonal(offset, dim1, dim2).copy_(input)
    return result


diag_embed.gradient(lambda grad, offset, dim1, dim2: grad.diagonal(offset, dim1, dim2))


@composite()
def diag(input: Tensor, diagonal: int = 0) -> Tensor:
    """A matrix with a vector on a diagonal, or a copy of that diagonal of a matrix."""
    if input.ndim not in (1, 2):
        raise RuntimeError(f"diag: needs a vector or a matrix, got {input.ndim} dimensions")
    return diag_embed(input, diagonal) if input.ndim == 1 else input.diagonal(diagonal).clone()


@composite()
def trace(input: Tensor) -> Tensor:
    """The sum along the main diagonal of a matrix."""
    if input.ndim != 2:
        raise RuntimeError(f"trace: needs a matrix, got {input.ndim} dimensions")
    return input.diagonal().sum()
