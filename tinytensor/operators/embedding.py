"""Looking up rows of a table by their number."""

from __future__ import annotations

from tinytensor._cext.dtypes import float32, int64, promote_types
from tinytensor._cext.state import thread_state
from tinytensor._tensor import Tensor
from tinytensor._types import Size
from tinytensor.operators._indices import as_int64, check_range, gather_slices
from tinytensor.operators.declare import FUNCTIONS, NN, composite, primitive


def _count_uses(ids: Tensor, rows: int) -> Tensor:
    return ids.new_zeros(rows).index_add_(0, ids, ids.new_ones(1).expand(len(ids)))


@primitive()
def _embedding(
    weight: Tensor, ids: Tensor, padding_idx: int | None, scale_grad_by_freq: bool
) -> Tensor:
    return gather_slices("embedding", weight, 0, ids)


@_embedding.gradient
def _(
    grad: Tensor, weight_shape: Size, ids: Tensor, padding_idx: int | None, scale_grad_by_freq: bool
) -> Tensor:
    ids = ids.reshape(ids.numel())
    rows = grad.reshape(len(ids), weight_shape[1])
    if scale_grad_by_freq:
        rows = rows / _count_uses(ids, weight_shape[0])[ids, None]
    result = grad.new_zeros(weight_shape).index_add_(0, ids, rows)
    if padding_idx is not None:
        result[padding_idx] = 0
    return result


@primitive()
def _sparse_embedding(weight: Tensor, ids: Tensor, padding_idx: int | None) -> Tensor:
    """`_embedding`, whose gradient stores one row for each id."""
    return gather_slices("embedding", weight, 0, ids)


@_sparse_embedding.gradient
def _(grad: Tensor, weight_shape: Size, ids: Tensor, padding_idx: int | None) -> Tensor:
    ids, rows = ids.flatten(), grad.reshape(ids.numel(), weight_shape[1])
    if padding_idx is not None:
        kept = (ids != padding_idx % weight_shape[0]).nonzero()[:, 0]
        ids, rows = ids[kept], rows[kept]
    return FUNCTIONS["sparse_coo_tensor"](ids[None], rows, weight_shape)


def wants_sparse_gradient(name: str, weight: Tensor, scales_grad: bool) -> bool:
    wanted = weight.requires_grad and thread_state().grad_enabled
    if wanted and scales_grad:
        raise RuntimeError(f"{name}: scale_grad_by_freq does not go with a sparse gradient")
    return wanted


def _shrink_rows(weight: Tensor, ids: Tensor, max_norm: float, norm_type: float) -> None:
    """Scale the named rows down to `max_norm`, in place. A row named twice gets one value twice."""
    check_range("embedding", ids, 0, len(weight))
    rows = weight.index_select(0, ids).to(promote_types(weight.dtype, float32))
    norms = rows.norm(norm_type, 1, keepdim=True)
    shrunk = (rows * (max_norm / (norms + 1e-7))).where(norms > max_norm, rows)
    weight.index_copy_(0, ids, shrunk.to(weight.dtype))


@composite(NN)
def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    """The row of `weight` for each integer in `input`.

    Row `padding_idx` gets no gradient. With `max_norm`, the rows that are read are first shrunk in
    place to at most that norm. `scale_grad_by_freq` divides a row's gradient by its number of uses.
    With `sparse`, the gradient is a COO tensor of just the rows that were read.
    """
    sparse = sparse and wants_sparse_gradient("embedding", weight, scale_grad_by_freq)
    if padding_idx is not None and not -weight.size(0) <= padding_idx < weight.size(0):
        raise AssertionError(
            f"embedding: padding_idx {padding_idx} is not one of {len(weight)} rows"
        )
    if weight.ndim != 2:
        raise RuntimeError(f"embedding: the weight must be a matrix, got {tuple(weight.shape)}")
    ids = as_int64("embedding", input)
    if max_norm is not None:
        _shrink_rows(weight.detach(), ids.flatten(), max_norm, norm_type)
    if sparse:
        return _sparse_embedding(weight, ids, padding_idx)
    return _embedding(weight, ids, padding_idx, scale_grad_by_freq)


@composite(NN)
def one_hot(input: Tensor, num_classes: int = -1) -> Tensor:
    """A new last dimension that is 1 at each class and 0 elsewhere. -1 counts up to the largest."""
    if input.dtype is not int64:
        raise RuntimeError(f"one_hot: the classes must be int64, got {input.dtype._name}")
    if num_classes == -1 and input.numel():
        num_classes = max(int(input.max()) + 1, 1)
    if num_classes < 1:
        raise RuntimeError(
            f"one_hot: needs a positive num_classes for this input, got {num_classes}"
        )
    try:
        check_range("one_hot", input, 0, num_classes)
    except IndexError as error:
        raise RuntimeError(*error.args) from None
    return input.new_zeros((*input.shape, num_classes)).scatter_(-1, input.unsqueeze(-1), 1)
