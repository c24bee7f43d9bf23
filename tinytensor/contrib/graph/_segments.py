"""Reducing consecutive segments, and spreading values over them.

The segments run along the dimension that is the last of the index or of the pointers. Their earlier
dimensions broadcast to those of `src`.
"""

from __future__ import annotations

from tinytensor._tensor import Tensor
from tinytensor.contrib._arguments import TensorLike
from tinytensor.contrib.graph._checks import check_below, check_pointers, read_index, reduction
from tinytensor.contrib.graph._scatter import add_up, average, check_out, lined_up, pick, prepare
from tinytensor.operators._indices import as_int64, row_major_copy
from tinytensor.operators._shapes import resized


def _with_dim(name: str, src: Tensor, given: TensorLike, out: Tensor | None) -> tuple[Tensor, int]:
    """The index as a tensor, and the dimension that the segments run along."""
    index = read_index(name, src, given, out)
    if index.ndim > src.ndim:
        raise RuntimeError(
            f"{name}: the index needs from 1 to {src.ndim} dimensions, got {tuple(index.shape)}"
        )
    return index, index.ndim - 1


def _reduce(
    name: str, src: Tensor, index: Tensor, dim: int, size: int, out: Tensor | None, reduce: str
) -> Tensor:
    reduce = reduction(name, reduce)
    if reduce in ("min", "max"):
        return pick(name, src, index, dim, size, out, reduce)[0]
    return (add_up if reduce == "sum" else average)(src, index, dim, size, out)


def _pointers_passed(name: str, indptr: Tensor, shape: tuple[int, ...], dim: int) -> Tensor:
    """For each place, one more than its segment; so 0 before the first, and more after the last."""
    indptr = as_int64(name, indptr)
    check_pointers(name, indptr, shape[dim])
    steps = indptr.new_zeros(resized(indptr.shape, dim, shape[dim] + 1))
    passed = steps.scatter_(dim, indptr, 1, reduce="add").cumsum(dim)[..., :-1]
    return lined_up(name, passed, shape, dim)


def segment_coo(
    src: Tensor,
    index: TensorLike,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """The "sum", "mean", "min" or "max" of the elements that have one index, or 0 for none.

    It runs along the last dimension of `index`. `out` and `dim_size` are as for `scatter_sum`.
    """
    name = "segment_coo"
    index, dim = _with_dim(name, src, index, out)
    return _reduce(name, src, *prepare(name, src, index, dim, out, dim_size), out, reduce)


def segment_csr(
    src: Tensor, indptr: TensorLike, out: Tensor | None = None, reduce: str = "sum"
) -> Tensor:
    """The "sum", "mean", "min" or "max" from each pointer to the next, or 0 if those are equal.

    It runs along the last dimension of `indptr`. `out` is overwritten.
    """
    name = "segment_csr"
    indptr, dim = _with_dim(name, src, indptr, out)
    passed, count = _pointers_passed(name, indptr, src.shape, dim), max(indptr.size(-1) - 1, 0)
    if out is not None:
        check_out(name, out, src, resized(src.shape, dim, count))
    result = _reduce(name, src, passed, dim, count + 2, None, reduce).narrow(dim, 1, count)
    return row_major_copy(result) if out is None else out.copy_(result)


def gather_coo(src: Tensor, index: TensorLike, out: Tensor | None = None) -> Tensor:
    """The slices of `src` that `index` names, along its last dimension. `out` is overwritten."""
    name = "gather_coo"
    index, dim = _with_dim(name, src, index, out)
    shape = resized(src.shape, dim, index.size(-1))
    if out is not None:
        check_out(name, out, src, shape)
    index = lined_up(name, index, shape, dim)
    check_below(name, index, src.size(dim))
    result = src.gather(dim, index.expand(shape))
    return result if out is None else out.copy_(result)


def gather_csr(src: Tensor, indptr: TensorLike, out: Tensor | None = None) -> Tensor:
    """Each slice of `src`, repeated from its pointer to the next.

    The result ends at the last pointer. A place in no segment is 0, or stays as it is in `out`.
    """
    name = "gather_csr"
    indptr, dim = _with_dim(name, src, indptr, out)
    count = src.size(dim)
    if max(indptr.size(-1), 1) != count + 1:
        raise RuntimeError(
            f"{name}: {count} slices need {count + 1} pointers, got {indptr.size(-1)}"
        )
    if out is None:
        shape = resized(src.shape, dim, max(int(indptr.max()), 0) if indptr.numel() else 0)
    else:
        shape = resized(src.shape, dim, out.size(dim) if out.ndim == src.ndim else 0)
        check_out(name, out, src, shape)
    passed = _pointers_passed(name, indptr, shape, dim)
    if count == 0:
        return src.sum(dim, True, dtype=src.dtype).expand(shape).clone() if out is None else out
    result = src.gather(dim, (passed - 1).clamp_(0, count - 1).expand(shape))
    outside = (passed == 0) | (passed > count)
    return result.masked_fill_(outside, 0) if out is None else out.copy_(out.where(outside, result))
