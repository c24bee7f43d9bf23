"""Several matrix products in one call."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

from tinytensor._cext.dtypes import DType, int32
from tinytensor._tensor import Tensor
from tinytensor.operators.declare import FUNCTION, FUNCTIONS, HIDDEN, NN, composite, primitive
from tinytensor.operators.products import check_factors, matmul

Splits = dict[tuple[int, int], int]


def _best_splits(sizes: Sequence[int]) -> Splits:
    """Where each run of matrices is best cut in two. Matrix i is `sizes[i]` by `sizes[i + 1]`."""
    costs = {(start, start + 1): 0 for start in range(len(sizes) - 1)}
    splits = {}
    for length in range(2, len(sizes)):
        for start, stop in enumerate(range(length, len(sizes))):
            ends = sizes[start] * sizes[stop]
            costs[start, stop], splits[start, stop] = min(
                (costs[start, cut] + costs[cut, stop] + ends * sizes[cut], cut)
                for cut in range(start + 1, stop)
            )
    return splits


def _multiply_run(matrices: Sequence[Tensor], splits: Splits, start: int, stop: int) -> Tensor:
    if stop == start + 1:
        return matrices[start]
    cut = splits[start, stop]
    return _multiply_run(matrices, splits, start, cut) @ _multiply_run(matrices, splits, cut, stop)


def _chain(name: str, tensors: Sequence[Tensor], end_ranks: tuple[int, ...]) -> Tensor:
    first, *middle, last = tensors
    if (
        first.ndim not in end_ranks
        or last.ndim not in end_ranks
        or any(matrix.ndim != 2 for matrix in middle)
        or any(one.size(-1) != len(two) for one, two in itertools.pairwise(tensors))
    ):
        shapes = ", ".join(str(tuple(tensor.shape)) for tensor in tensors)
        raise RuntimeError(f"{name}: shapes {shapes} are not a chain of matrices")
    for tensor in tensors[1:]:
        check_factors(name, first, tensor)
    sizes = [math.prod(first.shape[:-1]), *map(len, tensors[1:]), math.prod(last.shape[1:])]
    return _multiply_run(tensors, _best_splits(sizes), 0, len(tensors))


@composite(HIDDEN)
def linalg_multi_dot(tensors: Sequence[Tensor]) -> Tensor:
    """The product of several matrices, in the cheapest order. The two ends may be vectors."""
    if len(tensors) < 2:
        raise RuntimeError(f"linalg.multi_dot: needs two or more tensors, got {len(tensors)}")
    return _chain("linalg.multi_dot", tensors, (1, 2))


@composite(FUNCTION)
def chain_matmul(*matrices: Tensor) -> Tensor:
    """The product of one or more matrices, in the cheapest order."""
    if len(matrices) == 1 and isinstance(matrices[0], (tuple, list)):
        matrices = tuple(matrices[0])
    if not all(isinstance(matrix, Tensor) for matrix in matrices):
        raise TypeError("chain_matmul: takes only tensors")
    if not matrices or matrices[0].ndim != 2:
        raise RuntimeError("chain_matmul: needs one or more matrices")
    return _chain("chain_matmul", matrices, (2,)) if matrices[1:] else matrices[0].clone()


def _groups(matrix: Tensor, dim: int, offs: Tensor) -> Sequence[Tensor]:
    """The parts along `dim` that end at `offs`, and then whatever is left."""
    edges = [0, *offs.tolist(), matrix.size(dim)]
    lengths = [stop - start for start, stop in itertools.pairwise(edges)]
    if min(lengths) < 0:
        raise RuntimeError(
            f"grouped_mm: 'offs' must rise from 0 to at most {edges[-1]}, got {edges[1:-1]}"
        )
    return matrix.split(lengths, dim)


@primitive()
def _grouped_mm(first: Tensor, second: Tensor, offs: Tensor) -> Tensor:
    """At least one side is a matrix, which `offs` cuts into groups."""
    if first.ndim == 2 == second.ndim:
        pairs = zip(_groups(first, 1, offs)[:-1], _groups(second, 0, offs), strict=False)
        result = first.new_empty(len(offs), len(first), second.size(1))
        for target, (left, right) in zip(result, pairs, strict=True):
            matmul(left, right, out=target)  # type: ignore[call-arg]
        return result
    if first.ndim == 2:
        *parts, rest = _groups(first, 0, offs)
        unused = rest.new_zeros(len(rest), second.size(2))
        return FUNCTIONS["cat"]([*map(matmul, parts, second), unused])
    *parts, rest = _groups(second, 1, offs)
    unused = rest.new_zeros(first.size(1), rest.size(1))
    return FUNCTIONS["cat"]([*map(matmul, first, parts), unused], 1)


_grouped_mm.gradient(
    first=lambda grad, second, offs: _grouped_mm(grad, second.mT.conj(), offs),
    second=lambda grad, first, offs: _grouped_mm(first.mT.conj(), grad, offs),
)


@composite(NN)
def grouped_mm(
    mat_a: Tensor,
    mat_b: Tensor,
    *,
    offs: Tensor | None = None,
    bias: Tensor | None = None,
    out_dtype: DType | None = None,
) -> Tensor:
    """One matrix product for each group, as in a mixture of experts.

    A 3-d operand holds a matrix for each group. A 2-d one is cut into groups that end at `offs`:
    `mat_a` by rows, `mat_b` by columns, or if both are 2-d along the dimension that they share.
    """
    if bias is not None or out_dtype not in (None, mat_a.dtype):
        raise NotImplementedError("grouped_mm: takes no bias, and no other dtype for the result")
    ranks = {mat_a.ndim, mat_b.ndim}
    if not ranks <= {2, 3} or mat_a.size(-1) != mat_b.size(-2):
        raise RuntimeError(
            f"grouped_mm: shapes {tuple(mat_a.shape)} and {tuple(mat_b.shape)} are not matrices "
            "or batches of them that align"
        )
    check_factors("grouped_mm", mat_a, mat_b)
    if (offs is None) == (2 in ranks):
        raise RuntimeError("grouped_mm: takes 'offs' exactly when an operand is 2-d")
    if offs is not None and (offs.ndim != 1 or offs.dtype is not int32):
        raise RuntimeError(f"grouped_mm: 'offs' must be 1-d int32, got {offs.ndim}-d {offs.dtype}")
    counts = {len(t) for t in (mat_a, mat_b, offs) if t is not None and t.ndim != 2}
    if len(counts) > 1:
        raise RuntimeError(f"grouped_mm: the numbers of groups differ: {sorted(counts)}")
    return matmul(mat_a, mat_b) if offs is None else _grouped_mm(mat_a, mat_b, offs)
