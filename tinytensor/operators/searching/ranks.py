"""Quantiles and the mode, which are read from the sorted elements."""

from __future__ import annotations

from typing import Any

from tinytensor import return_types
from tinytensor._cext.dtypes import float32, float64, int64
from tinytensor._cext.tensor import wrap_dim
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Operand
from tinytensor.operators._dims import check_ordered, kept_shape
from tinytensor.operators._indices import positions_along, require
from tinytensor.operators.declare import StrictBool, composite
from tinytensor.operators.scans import shifted

_ROUNDINGS = {"lower": "floor", "higher": "ceil", "nearest": "round"}
_EXACT_IN_FLOAT32 = 2**24


@composite()
def mode(input: Tensor, dim: int = -1, keepdim: StrictBool = False) -> Any:
    """The commonest element along `dim` and where it last stands, as (values, indices).

    Of several that are equally common, it is the smallest.
    """
    check_ordered("mode", input)
    dim = wrap_dim(dim, input.ndim, "mode")
    if input.ndim == 0:
        return return_types.mode((input.clone(), input.new_zeros((), dtype=int64)))
    if input.size(dim) == 0:
        raise IndexError(f"mode: dimension {dim} is empty")
    ordered, order = input.detach().sort(dim)
    places = positions_along(input, dim)
    run_starts = ((ordered != shifted(ordered, dim, 1, 0)) * places).cummax(dim).values
    indices = order.gather(dim, (places - run_starts).argmax(dim, keepdim=True))
    results = (input.gather(dim, indices), indices)
    return return_types.mode(results if keepdim else [part.squeeze(dim) for part in results])


def _fractions(name: str, input: Tensor, q: Operand) -> Tensor:
    """`q` as a tensor like `input`, checked."""
    if not isinstance(q, Tensor):
        if isinstance(q, complex):
            raise TypeError(f"{name}: q must be a real number or a tensor, got {q}")
        if not 0 <= q <= 1:
            raise RuntimeError(f"{name}: q must be from 0 to 1, got {q}")
        return input.new_full((), q)
    if q.ndim > 1 or q.dtype is not input.dtype or q.device != input.device:
        raise RuntimeError(
            f"{name}: q must be a 0-d tensor or a vector of {input.dtype._name} on {input.device}, "
            f"got shape {tuple(q.shape)} of {q.dtype._name} on {q.device}"
        )
    require((q >= 0) & (q <= 1), f"{name}: every q must be from 0 to 1")
    return q


def _quantile(
    name: str, input: Tensor, q: Operand, dim: int | None, keepdim: bool, interpolation: str
) -> Tensor:
    if input.dtype not in (float32, float64) or input.numel() == 0:
        raise RuntimeError(
            f"{name}: needs a float32 or float64 tensor that is not empty, got "
            f"{input.dtype._name} of shape {tuple(input.shape)}"
        )
    if interpolation not in ("linear", "midpoint", *_ROUNDINGS):
        raise RuntimeError(
            f"{name}: interpolation must be 'linear', 'lower', 'higher', 'midpoint' or 'nearest', "
            f"got {interpolation!r}"
        )
    q = _fractions(name, input, q)
    if dim is None or input.ndim == 0:
        wrap_dim(dim or 0, input.ndim, name)
        ordered = input.flatten().sort().values
    else:
        ordered = input.movedim(wrap_dim(dim, input.ndim, name), -1).sort().values
    shape = kept_shape(input.shape, dim) if keepdim else ordered.shape[:-1]

    last = ordered.size(-1) - 1
    fractions = q.flatten() if last < _EXACT_IN_FLOAT32 else q.flatten().double()
    if name == "nanquantile":
        ranks = fractions * ((ordered == ordered).sum(-1, keepdim=True) - 1).clamp_min(0)
    else:  # a NaN sorts to the end, and is then every quantile of its line
        ranks = (fractions * last).where(~ordered[..., last:].isnan(), last)
    if interpolation in _ROUNDINGS:
        result = ordered.gather(-1, getattr(ranks, _ROUNDINGS[interpolation])().long())
    else:
        below = ranks.long()
        weight = 0.5 if interpolation == "midpoint" else (ranks - below).to(input.dtype)
        result = ordered.gather(-1, below).lerp(ordered.gather(-1, ranks.ceil().long()), weight)
    return result.view(*shape, len(fractions)).movedim(-1, 0) if q.ndim else result.view(shape)


@composite()
def quantile(
    input: Tensor,
    q: Operand,
    dim: int | None = None,
    keepdim: StrictBool = False,
    *,
    interpolation: str = "linear",
) -> Tensor:
    """The value a fraction `q` of the way through the sorted elements, along `dim` or of all.

    A vector `q` adds a first dimension. Between two elements, `interpolation` is "linear",
    "lower", "higher", "midpoint" or "nearest". Any NaN makes the result NaN.
    """
    return _quantile("quantile", input, q, dim, keepdim, interpolation)


@composite()
def nanquantile(
    input: Tensor,
    q: Operand,
    dim: int | None = None,
    keepdim: StrictBool = False,
    *,
    interpolation: str = "linear",
) -> Tensor:
    """`quantile`, with each NaN left out."""
    return _quantile("nanquantile", input, q, dim, keepdim, interpolation)
