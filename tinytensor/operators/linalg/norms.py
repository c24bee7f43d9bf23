"""Norms of vectors and matrices, and condition numbers."""

from __future__ import annotations

import math
from typing import Any

from tinytensor._cext.dtypes import DType
from tinytensor._tensor import Tensor
from tinytensor.operators._dims import kept_shape
from tinytensor.operators._shapes import distinct_dims
from tinytensor.operators.declare import FUNCTION, HIDDEN, Ints, StrictBool, composite
from tinytensor.operators.linalg._matrices import check_matrices, per_matrix
from tinytensor.operators.linalg.singular import linalg_svdvals
from tinytensor.operators.linalg.systems import invert
from tinytensor.operators.norms import as_order, vector_norm, widened


@composite(HIDDEN)
def linalg_vector_norm(
    input: Tensor,
    ord: Any = 2,
    dim: Ints | None = None,
    keepdim: StrictBool = False,
    *,
    dtype: DType | None = None,
) -> Tensor:
    """`sum(abs(input) ** ord) ** (1 / ord)` along `dim`, or of everything.

    An infinite `ord` gives the largest or smallest magnitude, and 0 counts what is not zero.
    """
    name = "linalg.vector_norm"
    return vector_norm(name, widened(name, input, dtype), as_order(name, ord), dim, keepdim)


def _matrix_norm(name: str, input: Tensor, order: Any, dim: Ints, keepdim: bool) -> Tensor:
    order = order if isinstance(order, str) else as_order(name, order)
    check_matrices(name, input, halves=order not in ("nuc", 2, -2))
    if len(dim) != 2:
        raise RuntimeError(f"{name}: a matrix has two dimensions, got dim={tuple(dim)}")
    dims = tuple(distinct_dims(name, dim, input.ndim))
    if order == "fro":
        return vector_norm(name, input, 2, dims, keepdim)
    matrices = input.movedim(dims, (-2, -1))
    if order in ("nuc", 2, -2):
        sizes = linalg_svdvals(matrices)
    elif order in (1, -1, math.inf, -math.inf):
        sizes = vector_norm(name, matrices, 1, -2 if abs(order) == 1 else -1, False)
    else:
        raise RuntimeError(
            f"{name}: the order must be 'fro', 'nuc', or plus or minus 1, 2 or inf, got {order!r}"
        )
    if order == "nuc" or (order > 0 and sizes.size(-1) == 0):
        result = sizes.sum(-1)
    else:
        result = sizes.amax(-1) if order > 0 else sizes.amin(-1)
    return result.view(kept_shape(input.shape, dims)) if keepdim else result


@composite(HIDDEN)
def linalg_matrix_norm(
    input: Tensor,
    ord: Any = "fro",
    dim: Ints = (-2, -1),
    keepdim: StrictBool = False,
    *,
    dtype: DType | None = None,
) -> Tensor:
    """A norm of each matrix that `dim` spans.

    "fro" is the length of all its elements and "nuc" the sum of its singular values. 2 is the
    largest of those, 1 the largest sum of a column's magnitudes, and inf that of a row's. The
    negative orders take the smallest instead.
    """
    name = "linalg.matrix_norm"
    return _matrix_norm(name, widened(name, input, dtype), ord, dim, keepdim)


@composite(HIDDEN)
def linalg_norm(
    input: Tensor,
    ord: Any = None,
    dim: Ints | None = None,
    keepdim: StrictBool = False,
    *,
    dtype: DType | None = None,
) -> Tensor:
    """`vector_norm` along one dimension or `matrix_norm` along two; by default the total length."""
    name = "linalg.norm"
    input, dims = widened(name, input, dtype), tuple(range(input.ndim)) if dim is None else dim
    if len(dims) not in (1, 2) and not (dim is None and ord is None):
        raise RuntimeError(f"{name}: works along 1 or 2 dimensions, got {len(dims)}; pass 'dim'")
    if ord is not None and (len(dims) == 2 or isinstance(ord, str)):
        return _matrix_norm(name, input, ord, dims, keepdim)
    return vector_norm(name, input, 2 if ord is None else as_order(name, ord), dim, keepdim)


@composite(HIDDEN)
def linalg_cond(input: Tensor, p: Any = None) -> Tensor:
    """The condition number: the norm of order `p` of a matrix, times that of its inverse.

    For the orders 2, which is the default, and -2, the matrix need not be square.
    """
    name = "linalg.cond"
    check_matrices(name, input)
    if p is None or p in (2, -2):
        sizes = linalg_svdvals(input)
        if sizes.size(-1) == 0:
            return sizes.sum(-1)
        return sizes[..., -1] / sizes[..., 0] if p == -2 else sizes[..., 0] / sizes[..., -1]
    if input.numel() == 0 and p in (-1, -math.inf):
        p = -p  # the smallest of nothing is not defined
    inverse, info = invert(name, input, False)
    inverse = inverse.masked_fill(per_matrix(info != 0), 0)
    norm, inverse_norm = (_matrix_norm(name, t, p, (-2, -1), False) for t in (input, inverse))
    return (norm * inverse_norm).masked_fill(info != 0, math.inf)


@composite(FUNCTION)
def frobenius_norm(input: Tensor, dim: Ints, keepdim: StrictBool = False) -> Tensor:
    """The length of the elements along one or two dimensions."""
    if len(dim) > 2:
        raise RuntimeError(f"frobenius_norm: works along at most 2 dimensions, got {len(dim)}")
    return vector_norm("frobenius_norm", input, 2, dim, keepdim)


@composite(FUNCTION)
def nuclear_norm(input: Tensor, dim: Any = (-2, -1), keepdim: StrictBool = False) -> Tensor:
    """The sum of the singular values of each matrix that `dim` spans."""
    if isinstance(dim, bool):  # nuclear_norm(input, keepdim)
        dim, keepdim = (-2, -1), dim
    dims = dim if isinstance(dim, (tuple, list)) else (dim,)
    return _matrix_norm("nuclear_norm", input, "nuc", dims, keepdim)
