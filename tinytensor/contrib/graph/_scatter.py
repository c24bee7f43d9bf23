"""Reducing all elements that an index sends to one place."""

from __future__ import annotations

import operator

from tinytensor._cext.tensor import wrap_dim
from tinytensor._tensor import Tensor
from tinytensor.contrib._arguments import TensorLike
from tinytensor.contrib._ragged import bounds_of, count_each
from tinytensor.contrib.graph._checks import check_below, read_index
from tinytensor.operators._indices import as_int64, check_same_dtype, positions_along
from tinytensor.operators._operands import is_inexact
from tinytensor.operators._precision import widen
from tinytensor.operators._shapes import resized
from tinytensor.operators.sparse._kernels import _csr_extremes

_Picked = tuple[Tensor, Tensor]  # extremes and their places; 0 and the length for an empty group
_WIDE = 8  # elements of a slice, from which sorting its index costs less than a pass over them


def lined_up(name: str, index: Tensor, shape: tuple[int, ...], dim: int) -> Tensor:
    """`index` with the rank of `shape`. A vector lies along `dim`, and any other from the front."""
    sizes = (1,) * dim + tuple(index.shape) if index.ndim == 1 else tuple(index.shape)
    sizes += (1,) * (len(shape) - len(sizes))
    if len(sizes) > len(shape) or any(a not in (1, b) for a, b in zip(sizes, shape, strict=True)):
        raise RuntimeError(
            f"{name}: an index of shape {tuple(index.shape)} does not fit dimension {dim} of "
            f"shape {tuple(shape)}"
        )
    index = as_int64(name, index).view(sizes)
    return index.expand(resized(sizes, dim, shape[dim]))


def check_out(name: str, out: Tensor, src: Tensor, shape: tuple[int, ...]) -> None:
    check_same_dtype(name, out, src)
    if out.shape != shape:
        raise RuntimeError(f"{name}: 'out' must have shape {shape}, got {tuple(out.shape)}")


def prepare(
    name: str, src: Tensor, index: TensorLike, dim: int, out: Tensor | None, dim_size: int | None
) -> tuple[Tensor, int, int]:
    """Check everything. Returns the index with the rank of `src`, `dim`, and the result's size."""
    index = read_index(name, src, index, out)
    if src.ndim == 0:
        raise RuntimeError(f"{name}: 'src' needs at least one dimension")
    dim = wrap_dim(dim, src.ndim, name)
    index = lined_up(name, index, src.shape, dim)
    if out is not None:
        size = out.size(dim) if out.ndim == src.ndim else 0
        check_out(name, out, src, resized(src.shape, dim, size))
    elif dim_size is None:
        size = max(int(index.max()) + 1, 0) if index.numel() else 0
    elif (size := operator.index(dim_size)) < 0:
        raise ValueError(f"{name}: 'dim_size' must not be negative, got {size}")
    check_below(name, index, size)
    return index, dim, size


def add_up(src: Tensor, index: Tensor, dim: int, size: int, out: Tensor | None) -> Tensor:
    out = src.new_zeros(resized(src.shape, dim, size)) if out is None else out
    return out.scatter_add_(dim, index.expand(src.shape), src)


def divide(sums: Tensor, counts: Tensor) -> Tensor:
    """In place. A mean of nothing is 0, and a mean of integers is rounded down."""
    return sums.div_(counts.clamp(min=1), rounding_mode=None if is_inexact(sums.dtype) else "floor")


def average(src: Tensor, index: Tensor, dim: int, size: int, out: Tensor | None) -> Tensor:
    counts = index.new_zeros(resized(index.shape, dim, size)).scatter_(dim, index, 1, reduce="add")
    if out is not None:
        return divide(add_up(src, index, dim, size, out), counts)
    wide = widen(src) if is_inexact(src.dtype) else src.long()
    return divide(add_up(wide, index, dim, size, None), counts).to(src.dtype)


def _pick_slices(src: Tensor, index: Tensor, dim: int, size: int, reduce: str) -> _Picked:
    """For an index that is a vector: its groups are the rows of a sparse matrix of ones."""
    counts, order = count_each(index.flatten(), size), index.flatten().argsort(stable=True)
    slices, sign = widen(src).movedim(dim, 0), 1 if reduce == "max" else -1
    matrix, ones = slices.flatten(1), slices.new_ones(len(order))
    best, entries = _csr_extremes(bounds_of(counts), order, ones, matrix, sign, True)
    found = order[entries].masked_fill_((counts == 0).unsqueeze(1), len(order))
    best, found = (x.view(size, *slices.shape[1:]).movedim(0, dim) for x in (best, found))
    return best.contiguous().to(src.dtype), found.contiguous()


def _pick_elements(src: Tensor, index: Tensor, dim: int, size: int, reduce: str) -> _Picked:
    length, shape, given = src.size(dim), resized(src.shape, dim, size), src.detach()
    index = index.expand(src.shape)
    best = src.new_zeros(shape).scatter_reduce_(dim, index, given, "a" + reduce, include_self=False)
    loses = (given != best.gather(dim, index)) & (given == given)
    places = positions_along(src, dim).masked_fill(loses, length)
    places = places.new_full(shape, length).scatter_reduce_(dim, index, places, "amin")
    return src.gather(dim, places.clamp(max=length - 1)).masked_fill_(places == length, 0), places


def pick(
    name: str, src: Tensor, index: Tensor, dim: int, size: int, out: Tensor | None, reduce: str
) -> tuple[Tensor, Tensor]:
    """The "max" or "min" of each group, and its first place. Only that element has a gradient."""
    if src.is_complex():
        raise NotImplementedError(f"{name}: complex numbers have no {reduce}imum")
    length, shape = src.size(dim), resized(src.shape, dim, size)
    if src.numel() == 0:
        return add_up(src, index, dim, size, out), index.new_full(shape, length)
    is_wide = index.numel() == length and src.is_floating_point() and src.numel() >= _WIDE * length
    values, places = (_pick_slices if is_wide else _pick_elements)(src, index, dim, size, reduce)
    if out is None:
        return values, places
    loses = (
        (places == length) | (values <= out if reduce == "max" else values >= out) | (out != out)
    )
    return out.copy_(out.where(loses, values)), places.masked_fill_(loses, length)


def scatter_sum(
    src: Tensor,
    index: TensorLike,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """Add each element of `src` to the place along `dim` that `index` names for it.

    An index that is a vector lies along `dim`; any other lines up with the first dimensions of
    `src`, and repeats along the rest. The sums are added to `out`, or else to zeros with
    `dim_size` places, by default one more than the largest index.
    """
    return add_up(src, *prepare("scatter_sum", src, index, dim, out, dim_size), out)


def scatter_mul(
    src: Tensor,
    index: TensorLike,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """As `scatter_sum`, with products. A place that gets nothing holds 1."""
    index, dim, size = prepare("scatter_mul", src, index, dim, out, dim_size)
    out = src.new_ones(resized(src.shape, dim, size)) if out is None else out
    return out.scatter_reduce_(dim, index.expand(src.shape), src, "prod")


def scatter_mean(
    src: Tensor,
    index: TensorLike,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """`scatter_sum`, divided by how many elements each place got, if any. Integers round down."""
    return average(src, *prepare("scatter_mean", src, index, dim, out, dim_size), out)


def scatter_max(
    src: Tensor,
    index: TensorLike,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """As `scatter_sum`, with maxima; and where along `dim` each first occurs in `src`.

    A place that gets nothing holds 0, and its position is `src.size(dim)`. That is also the
    position where `out` keeps its own value. Only the element at the position gets a gradient.
    """
    name = "scatter_max"
    return pick(name, src, *prepare(name, src, index, dim, out, dim_size), out, "max")


def scatter_min(
    src: Tensor,
    index: TensorLike,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """As `scatter_max`, with minima."""
    name = "scatter_min"
    return pick(name, src, *prepare(name, src, index, dim, out, dim_size), out, "min")
