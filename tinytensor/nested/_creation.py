"""Nested tensors from lists, packed values and padded batches, and padded batches from them."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Sequence
from typing import Any

import tinytensor as tt
from tinytensor._cext.dtypes import DType
from tinytensor._cext.tensor import wrap_dim
from tinytensor._tensor import Tensor
from tinytensor._types import jagged, layout, strided
from tinytensor.nested._forms import Form, Ragged
from tinytensor.nested._tensor import Gaps, NestedTensor, as_view, components, pack, values_of, wrap
from tinytensor.operators._allocation import Device


def _layout(name: str, given: layout | None) -> layout:
    if given not in (None, strided, jagged):
        raise RuntimeError(f"{name}: the layout must be strided or jagged, got {given}")
    return given or strided


def _from_list(
    name: str, parts: list[Tensor], dtype: DType | None, device: Device, kind: layout
) -> Tensor:
    if not parts:
        if kind is jagged:
            raise RuntimeError(f"{name}: a jagged tensor needs at least one component")
        return wrap(tt.empty(0, dtype=dtype, device=device), Form(kind, 0, ()))
    if any(part.is_nested or part.layout is not strided for part in parts):
        raise RuntimeError(f"{name}: the components must be dense tensors")
    if len(ranks := {part.ndim for part in parts}) > 1:
        raise RuntimeError(f"{name}: the components must have one rank, got {sorted(ranks)}")
    if kind is jagged:
        for fact, wanted in (("dtype", dtype), ("device", device)):
            if wanted is None and len({getattr(part, fact) for part in parts}) > 1:
                raise RuntimeError(f"{name}: the components differ in {fact}; pass one")
        if (form := Form.of(kind, [part.shape for part in parts])).dim is None:
            raise RuntimeError(f"{name}: a jagged tensor has one ragged dimension, got {form}")
    device, dtype = parts[0].device if device is None else device, dtype or parts[0].dtype
    return pack([part.to(device, dtype) for part in parts], kind)


def nested_tensor(
    tensor_list: Sequence[Any],
    *,
    dtype: DType | None = None,
    layout: layout | None = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """A leaf with a copy of each tensor, array or list in `tensor_list` as a component."""
    name = "nested_tensor"
    kind = _layout(name, layout)
    if not isinstance(tensor_list, (list, tuple, Tensor)):
        raise TypeError(f"{name}: expected a list of tensors, got {type(tensor_list).__name__}")
    parts = [
        part.detach() if isinstance(part, Tensor) else tt.tensor(part, dtype=dtype)
        for part in tensor_list
    ]
    nested = _from_list(name, parts, dtype, device, kind)
    return (nested.pin_memory() if pin_memory else nested).requires_grad_(requires_grad)


def as_nested_tensor(
    ts: Tensor | Sequence[Tensor],
    dtype: DType | None = None,
    device: Device = None,
    layout: layout | None = None,
) -> Tensor:
    """As `nested_tensor`, but gradients flow back. A contiguous dense batch is not copied."""
    name = "as_nested_tensor"
    kind = _layout(name, layout)
    if isinstance(ts, NestedTensor):
        ts = ts.to(device=device, dtype=dtype)
        if layout is None or kind is ts.layout:
            return ts
        return _from_list(name, list(ts.unbind()), None, None, kind)
    if isinstance(ts, Tensor):
        if ts.ndim < 2:
            raise RuntimeError(f"{name}: a dense batch needs 2 or more dimensions, got {ts.ndim}")
        batch, length, *rest = ts.shape
        values = ts.to(device=device, dtype=dtype).flatten(0, 1)
        return wrap(values, Form(kind, batch, (Ragged([length] * batch), *rest)), shares=True)
    if not isinstance(ts, (list, tuple)) or not all(isinstance(part, Tensor) for part in ts):
        raise TypeError(f"{name}: expected a tensor, or a list of tensors")
    return _from_list(name, list(ts), dtype, device, kind)


def _read_integers(name: str, what: str, tensor: Tensor) -> list[int]:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"{name}: {what!r} must be a tensor, got {type(tensor).__name__}")
    if tensor.ndim != 1 or tensor.dtype not in (tt.int64, tt.int32):
        raise RuntimeError(f"{name}: {what!r} must be a vector of int64 or int32")
    return tensor.tolist()


def _dense(name: str, what: str, tensor: Tensor, rank: int) -> None:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"{name}: {what!r} must be a tensor, got {type(tensor).__name__}")
    if tensor.is_nested or tensor.layout is not strided or tensor.ndim < rank:
        raise RuntimeError(f"{name}: {what!r} must be dense, with {rank} or more dimensions")


def nested_tensor_from_jagged(
    values: Tensor,
    offsets: Tensor | None = None,
    lengths: Tensor | None = None,
    jagged_dim: int | None = None,
    min_seqlen: int | None = None,
    max_seqlen: int | None = None,
) -> Tensor:
    """A jagged view of `values`: component i starts at `offsets[i]`, along `jagged_dim - 1`.

    It ends at the next offset, or after `lengths[i]`. The two bounds on the lengths are checked.
    """
    name = "nested_tensor_from_jagged"
    _dense(name, "values", values, 1)
    dim = 0 if jagged_dim is None else operator.index(jagged_dim) - 1
    if not 0 <= dim < values.ndim:
        raise ValueError(f"{name}: jagged_dim must be in [1, {values.ndim}], got {jagged_dim}")
    if offsets is None:
        if lengths is None:
            raise RuntimeError(f"{name}: needs offsets or lengths")
        ends = itertools.accumulate(_read_integers(name, "lengths", lengths))
        offsets, lengths = tt.tensor([0, *ends], device=lengths.device), None
    edges, total = _read_integers(name, "offsets", offsets), values.size(dim)
    sizes = [stop - start for start, stop in itertools.pairwise(edges)]
    if lengths is not None:
        sizes = _read_integers(name, "lengths", lengths)
    if len(sizes) != len(edges) - 1:
        raise RuntimeError(f"{name}: {len(sizes)} components need {len(sizes) + 1} offsets")
    end = 0
    for place, (start, size) in enumerate(zip(edges, sizes, strict=False)):
        if start < end or size < 0 or start + size > total:
            raise RuntimeError(
                f"{name}: component {place} spans [{start}, {start + size}), which must lie "
                f"within [{end}, {total})"
            )
        end = start + size
        if size < (min_seqlen or 0) or (max_seqlen is not None and size > max_seqlen):
            raise RuntimeError(f"{name}: a length of {size} breaks min_seqlen or max_seqlen")
    is_whole = lengths is None and sum(sizes) == total
    ragged = Ragged(sizes, offsets if is_whole else None)
    gaps = None if is_whole else Gaps(tuple(edges[:-1]), offsets, lengths)
    form = Form(jagged, len(sizes), (*values.shape[:dim], ragged, *values.shape[dim + 1 :]))
    return wrap(values, form, gaps, shares=True)


def narrow(
    tensor: Tensor, dim: int, start: int | Tensor, length: int | Tensor, layout: layout = strided
) -> Tensor:
    """With the jagged layout, a view of `tensor[i, start[i] : start[i] + length[i]]` for each i.

    With the strided one, `dim` is 0 and the components are that range of the batch.
    """
    name = "narrow"
    _dense(name, "tensor", tensor, 2)
    kind = _layout(name, layout)
    if wrap_dim(dim, tensor.ndim, name) != (kind is jagged):
        raise RuntimeError(f"{name}: takes dimension 1 with the jagged layout, and otherwise 0")
    if kind is strided:
        if isinstance(start, Tensor) or isinstance(length, Tensor):
            raise RuntimeError(f"{name}: only the jagged layout takes tensors of bounds")
        return as_view(as_nested_tensor(tensor.narrow(0, start, length)), tensor)
    batch, width = tensor.shape[:2]
    starts, lengths = (tt.as_tensor(x, device="cpu").expand(batch) for x in (start, length))
    firsts, sizes = _read_integers(name, "start", starts), _read_integers(name, "length", lengths)
    if any(not 0 <= a <= a + n <= width for a, n in zip(firsts, sizes, strict=True)):
        raise RuntimeError(f"{name}: each range must lie within a row of {width}")
    edges = [row * width + first for row, first in enumerate(firsts)]
    offsets = tt.tensor([*edges, edges[-1] + sizes[-1] if batch else 0], device=tensor.device)
    kept = None if sum(sizes) == batch * width else lengths.to(tensor.device, copy=True)
    return as_view(nested_tensor_from_jagged(tensor.flatten(0, 1), offsets, kept), tensor)


def masked_select(tensor: Tensor, mask: Tensor) -> Tensor:
    """A jagged tensor with the chosen elements of each row, along the last dimension."""
    _dense("masked_select", "tensor", tensor, 1)
    _dense("masked_select", "mask", mask, 0)
    mask = mask.expand(tensor.shape)
    return nested_tensor_from_jagged(tensor.masked_select(mask), lengths=mask.sum(-1).reshape(-1))


def to_padded_tensor(
    input: Tensor, padding: float, output_size: Sequence[int] | None = None
) -> Tensor:
    """A dense copy, with `padding` after the end of each component.

    `output_size` may be larger than is needed, or shorter in the ragged dimension if jagged.
    """
    name = "to_padded_tensor"
    if not isinstance(input, NestedTensor):
        raise NotImplementedError(f"{name}: needs a nested tensor, got {type(input).__name__}")
    form = input._form
    least = form.padded_shape()
    shape = least if output_size is None else tuple(map(operator.index, output_size))
    cut = form.dim + 1 if form.dim is not None and form.layout is jagged else None
    if len(shape) != len(least) or any(
        size < (0 if dim == cut else least[dim]) for dim, size in enumerate(shape)
    ):
        raise RuntimeError(f"{name}: components of shape {least} do not fit into {shape}")
    if not (input.is_floating_point() or input.is_complex()):
        padding = bool(padding) if input.dtype is tt.bool else int(padding)
    if form.batch == 0:
        return input._values.new_full(shape, padding)
    if form.dim is None:
        padded = tt.stack([_grown(part, least[1:], padding) for part in components(input)])
    else:
        rows, longest = values_of(input).movedim(form.dim, 0), form.ragged.longest
        places = form.ragged.places([longest * row for row in range(form.batch)], input.device)
        padded = rows.new_full((form.batch * longest, *rows.shape[1:]), padding)
        padded = padded.index_copy_(0, places, rows).unflatten(0, (form.batch, longest))
        padded = padded.movedim(1, form.dim + 1)
    return _grown(padded, shape, padding).contiguous()


def _grown(tensor: Tensor, shape: Sequence[int], padding: float) -> Tensor:
    ends = [new - old for new, old in zip(shape, tensor.shape, strict=True)]
    widths = [width for end in reversed(ends) for width in (0, end)]
    return tt.constant_pad_nd(tensor, widths, padding) if any(ends) else tensor
