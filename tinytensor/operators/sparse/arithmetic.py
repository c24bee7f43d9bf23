"""Arithmetic on sparse tensors, and the pointwise operators that take zero to zero."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from tinytensor._cext.dispatch import InPlace, Operator
from tinytensor._cext.dtypes import can_cast, promote_types
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Number, Operand
from tinytensor.operators._shapes import common_shape
from tinytensor.operators.declare import fused
from tinytensor.operators.joining import cat, stack
from tinytensor.operators.sparse._entries import Entries, entries_of, group, sum_sets, values_at
from tinytensor.operators.sparse._kernels import _rows_from_starts, _starts_from_rows
from tinytensor.operators.sparse._tensor import (
    SparseTensor,
    is_recorded,
    linear_map,
    named,
    pack,
    refuse,
    replace_contents,
    run_in_place,
    values_of,
    version_of,
)
from tinytensor.operators.sparse.conversion import coalesced, unchanged


def _on_values(input: SparseTensor, function: Callable[[Tensor], Tensor]) -> SparseTensor:
    return pack(function(values_of(input)), input._pattern.copy())


@version_of(
    """
    abs angle asin asinh atan atanh ceil deg2rad dropout erf erfinv expm1 floor frac isinf isnan
    isneginf isposinf log1p nan_to_num rad2deg relu round sgn sign signbit sin sinh sqrt square tan
    tanh trunc
    """
)
def _pointwise(operator: Operator, input: Any, *arguments: Any) -> Tensor:
    options = named(operator, input, *arguments)
    if options.get("inplace"):  # in nn.functional
        return replace_contents(operator.name, input, operator(**options | {"inplace": False}))
    return _on_values(coalesced(input), lambda values: operator(**options | {"input": values}))


@version_of("real imag")
def _(operator: Operator, input: SparseTensor) -> Tensor:
    return _on_values(input, operator)


@version_of("neg _conjugate")
def _(operator: Operator, input: SparseTensor) -> Tensor:
    return linear_map([input], lambda x: _on_values(x, operator), operator)


def _is_scalar(value: object) -> bool:
    return not isinstance(value, Tensor) or (value.ndim == 0 and type(value) is not SparseTensor)


@version_of("pow")
def _(operator: Operator, input: Operand, exponent: Operand) -> Tensor:
    if isinstance(exponent, Tensor):
        refuse("pow", "sparse tensors with a tensor as the exponent")
    if exponent == 0:
        raise RuntimeError("pow: an exponent of 0 would make a sparse tensor dense")
    return _pointwise(operator, input, exponent)


@version_of("clamp")
def _(operator: Operator, input: Tensor, min: Any, max: Any) -> Tensor:
    if isinstance(min, Tensor) or isinstance(max, Tensor) or not (min or 0) <= 0 <= (max or 0):
        refuse("clamp", "sparse tensors unless the bounds are numbers around 0")
    return _pointwise(operator, input, min, max)


def _scaled(operator: Operator, input: SparseTensor, factor: Any) -> Tensor:
    """Times or over a number or a 0-d tensor."""
    if isinstance(factor, Tensor) and is_recorded(factor):
        return _on_values(input, lambda values: operator(values, factor))
    adjoint = factor.conj().clone() if isinstance(factor, Tensor) else factor
    adjoint = adjoint.conjugate() if isinstance(adjoint, complex) else adjoint
    return linear_map(
        [input],
        lambda x: _on_values(x, lambda values: operator(values, factor)),
        lambda grad: operator(grad, adjoint),
    )


@version_of("div true_divide floor_divide")
def _(operator: Operator, input: Any, other: Operand, rounding_mode: str | None = None) -> Tensor:
    if not _is_scalar(other):
        raise RuntimeError(
            f"{operator.name}: a sparse tensor can only be divided by a scalar, and divides nothing"
        )
    if operator.name == "floor_divide":
        return _pointwise(operator, input, other)
    if rounding_mode is not None:
        return _pointwise(operator, input, other, rounding_mode)
    return _scaled(operator, input, other)


def _aligned(first: SparseTensor, second: SparseTensor, shape: Any) -> tuple[Entries, Entries]:
    """Both with one shape, and with the same dimensions in their coordinates."""
    one, other = entries_of(first).broadcast(shape), entries_of(second).broadcast(shape)
    dims = max(one.dims, other.dims)
    return one.with_dims(dims), other.with_dims(dims)


def _in_layout(entries: Entries, model: SparseTensor) -> SparseTensor:
    is_alike = entries.shape == model.shape and entries.dims == model._pattern.indexed_dims
    return entries.like(model) if is_alike else entries.to_coo()


@version_of("mul")
def _(operator: Operator, input: Any, other: Any) -> Tensor:
    if not isinstance(input, SparseTensor):
        input, other = other, input
    if _is_scalar(other):
        return _scaled(operator, input, other)
    shape = common_shape("mul", [input.shape, other.shape])
    if not isinstance(other, SparseTensor):
        if shape != input.shape:
            input = entries_of(input).broadcast(shape).to_coo()
        return _on_values(input, lambda values: values * values_at(other, input._pattern))
    if other._pattern.is_coalesced and input._pattern.matches(other._pattern):
        return _on_values(input, lambda values: values * values_of(other))
    first, second = (entries.coalesced() for entries in _aligned(input, other, shape))
    places, is_shared = second.locate(first.coordinates)
    shared = first.where(is_shared)
    return _in_layout(
        replace(shared, values=shared.values * second.values[places[is_shared]]), input
    )


@fused(results=("starts", "places", "sets"))
def _merged_lines(
    first: Sequence[Tensor], second: Sequence[Tensor], length: int
) -> tuple[Tensor, Tensor, Tensor]:
    """The int64 union of two compressed patterns, whose lines are in order and of some `length`.

    Also returns the entry of the union that each of the first, and then of the second, falls on.
    """
    lines = cat([_rows_from_starts(starts, len(places)) for starts, places in (first, second)])
    places, count = cat([first[1], second[1]]).long(), len(first[0]) - 1
    firsts, sets = group(stack([lines, places]), (count, length))
    return _starts_from_rows(lines[firsts], count), places[firsts], sets


def _sparse_sum(operator: Operator, input: Any, other: Any, alpha: Number) -> Tensor:
    def joined(first: Tensor, second: Tensor) -> Tensor:
        terms = operator(first.new_zeros(1), second, alpha=alpha)
        return cat([first.to(terms.dtype), terms])

    one, two = input._pattern, other._pattern
    if one.matches(two):
        return _on_values(input, lambda values: operator(values, values_of(other), alpha=alpha))
    forms = {(each.layout, each.block, each.batch_shape, each.is_coalesced) for each in (one, two)}
    if not input.is_sparse and forms == {(one.layout, one.block, (), True)}:
        starts, places, sets = _merged_lines(one.indices, two.indices, one.line_length)
        values = sum_sets(joined(values_of(input), values_of(other)), sets, len(places))
        dtype = one.indices[0].dtype
        return pack(values, replace(one, indices=(starts.to(dtype), places.to(dtype))))
    first, second = _aligned(input, other, input.shape)
    coordinates = cat([first.coordinates, second.coordinates], 1)
    both = Entries(coordinates, joined(first.values, second.values), first.shape)
    return _in_layout(both.coalesced(), input)


def _add_to_dense(operator: Operator, target: Tensor, other: Any, alpha: Number) -> Tensor:
    entries = entries_of(other)
    values = entries.values
    if operator.name != "add" or alpha != 1:
        values = operator(target.new_zeros(1), values, alpha=alpha)
    return replace(entries, values=values.to(target.dtype)).add_to(target)


def _check_terms(name: str, input: Operand, other: Operand) -> None:
    shapes = [tuple(x.shape) if isinstance(x, Tensor) else "a number" for x in (input, other)]
    if shapes[0] != shapes[1]:
        raise RuntimeError(
            f"{name}: a sparse tensor needs a term of its shape, got {shapes[0]} and {shapes[1]}"
        )


@version_of("add sub")
def _(operator: Operator, input: Any, other: Any, alpha: Number) -> Tensor:
    _check_terms(operator.name, input, other)

    def forward(input: Tensor, other: Tensor) -> Tensor:
        if not isinstance(other, SparseTensor):
            return operator(input.to_dense(), other, alpha=alpha)
        if isinstance(input, SparseTensor):
            return _sparse_sum(operator, input, other, alpha)
        total = input.to(promote_types(input.dtype, other.dtype), copy=True)
        return _add_to_dense(operator, total, other, alpha)

    factor = (alpha if operator.name == "add" else -alpha).conjugate()
    return linear_map(
        [input, other], forward, unchanged, lambda x: x if factor == 1 else x * factor
    )


@version_of("add_ sub_")
def _(operator: InPlace, input: Tensor, other: Any, alpha: Number) -> Tensor:
    """Into a dense tensor, this touches only the stored elements."""
    _check_terms(operator.name, input, other)
    if (
        isinstance(input, SparseTensor)
        or is_recorded(other)
        or not can_cast(other.dtype, input.dtype)
    ):
        return run_in_place(operator, named(operator, input, other, alpha))
    return _add_to_dense(operator.inner, input, other, alpha)
