"""Lays a sparse tensor out as text, as PyTorch does: its indices, its values, and remarks."""

from __future__ import annotations

from collections.abc import Iterator

from tinytensor import _printing
from tinytensor._cext import dtypes
from tinytensor._tensor import Tensor
from tinytensor.devices import get_backend
from tinytensor.operators.sparse._pattern import BY_ROWS
from tinytensor.operators.sparse._tensor import SparseTensor

_OPENING = "tensor("


def _part(name: str, tensor: Tensor) -> str:
    opening = f"{name}={_OPENING}"
    if tensor.numel() and not tensor.is_meta:
        return f"{opening}{_printing.lay_out_values(tensor, len(_OPENING + opening))})"
    return f"{opening}{'...' if tensor.is_meta else '[]'}, size={tuple(tensor.shape)})"


def _remarks(tensor: SparseTensor) -> Iterator[str]:
    default = dtypes.get_default_dtype()
    if tensor._backend is not get_backend():
        yield f"device='{tensor.device}'"
    yield f"size={tuple(tensor.shape)}"
    if not tensor.is_meta:
        yield f"nnz={tensor._nnz()}"
    if tensor.dtype not in (default, default.to_complex(), dtypes.int64, dtypes.bool_):
        yield f"dtype={tensor.dtype}"
    yield f"layout={tensor.layout}"
    if tensor.grad_fn is not None:
        yield f"grad_fn=<{tensor.grad_fn.name()}>"
    elif tensor.requires_grad:
        yield "requires_grad=True"


def describe(tensor: SparseTensor) -> str:
    names = (
        ["crow_indices", "col_indices"]
        if tensor.layout in BY_ROWS
        else ["ccol_indices", "row_indices"]
    )
    names = ["indices", "values"] if tensor.is_sparse else [*names, "values"]
    text = _OPENING + (",\n" + " " * len(_OPENING)).join(map(_part, names, tensor._parts()))
    text = _printing.with_remarks(text, _remarks(tensor), len(_OPENING), tensor.is_sparse)
    return f"Parameter containing:\n{text}" if getattr(tensor, "_is_param", False) else text
