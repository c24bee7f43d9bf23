"""Operators that treat every element alike, so that they can work on all the values at once."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import tinytensor as tt
from tinytensor._cext.dispatch import InPlace, Operator
from tinytensor._tensor import Tensor
from tinytensor._types import jagged, strided
from tinytensor.nested._forms import Form, Ragged
from tinytensor.nested._tensor import (
    NestedTensor,
    components,
    only_nested,
    pack,
    rule,
    values_as,
    values_of,
    wrap,
    write,
)

# "pointwise" stands for every operator of that class. The in-place forms of all come here too.
_ALIKE = """
    pointwise where rsub positive __invert__ conj conj_physical resolve_conj resolve_neg real imag
    angle polar complex float_power isreal isfinite isinf isclose allclose result_type
    relu relu6 leaky_relu threshold hardtanh elu selu celu silu mish softsign tanhshrink rrelu
    hardsigmoid hardswish dropout alpha_dropout native_dropout bernoulli poisson
    clone contiguous cpu _pin_memory bool byte char short int long half bfloat16 float double cfloat
    cdouble is_floating_point is_complex
    copy_ fill fill_ zero_ uniform_ normal_ bernoulli_ random_ exponential_
    silu_mul fused_swiglu swish add_relu squared_difference fused_mul_add cot csc sec
    l1_loss mse_loss huber_loss smooth_l1_loss binary_cross_entropy binary_cross_entropy_with_logits
"""


def _common_form(name: str, operands: list[Tensor]) -> Form:
    """Sizes of 1 broadcast, but never a ragged size that is 1 in only some components."""
    nested = [item for item in operands if isinstance(item, NestedTensor)]
    first = nested[0]._form
    sizes, fits = list(first.sizes), True
    for item in operands:
        shape = (1,) * (len(sizes) + 1 - item.ndim) + tuple(item.shape)
        fits &= len(shape) == len(sizes) + 1 and shape[0] in (first.batch, 1)
        fits &= not item.is_nested or (item.ndim == len(shape) and len(item) == first.batch)
        for dim, (known, size) in enumerate(zip(sizes, shape[1:], strict=False)):
            if size == 1 or size == known:
                continue
            if _same_for_all(known, 1) and (item.is_nested or not isinstance(known, Ragged)):
                sizes[dim] = size
            elif not (_same_for_all(size, 1) or _same_for_all(size, known)):
                is_padded = item.ndim == len(shape) and getattr(known, "longest", None) == size
                fits &= _same_for_all(known, size) or (is_padded and not item.is_nested)
    if not fits:
        shapes = " and ".join(str((*item.shape,)) for item in operands)
        raise RuntimeError(f"{name}: shapes {shapes} do not broadcast; ragged sizes must agree")
    return first if tuple(sizes) == first.sizes else replace(first, sizes=tuple(sizes))


def _same_for_all(size: Any, number: Any) -> bool:
    if isinstance(size, Ragged):
        return all(length == number for length in size.lengths)
    return size == number


def _spread(name: str, item: Tensor, form: Form) -> Tensor:
    """An operand as something that broadcasts against the values of `form`."""
    if isinstance(item, NestedTensor):
        own = item._form
        if own == form or (own.dim == form.dim is not None and own.ragged == form.ragged):
            return values_of(item)
    elif item.ndim == 0:
        return item
    elif form.dim is not None:
        dense = item[(None,) * (len(form.sizes) + 1 - item.ndim)].movedim(form.dim + 1, 1)
        (batch, length), ragged = dense.shape[:2], form.ragged
        rows = dense.flatten(0, 1)
        if length != 1:  # a padded operand
            starts = [row % batch * length for row in range(form.batch)]
            rows = rows.index_select(0, ragged.places(starts, item.device))
        elif batch != 1:
            rows = rows.index_select(0, ragged.owners(item.device))
        return rows.movedim(0, form.dim)
    elif item.numel() == 1:
        return item.reshape(1)
    if not item.is_nested:
        item = item[(None,) * (len(form.sizes) + 1 - item.ndim)]
        item = item.expand(form.batch, *item.shape[1:])
    parts = [
        part[tuple(map(slice, shape))].expand(shape)
        for part, shape in zip(item.unbind(), form.shapes(), strict=True)
    ]
    return values_as(name, pack(parts, form.layout, form.ragged_dims()), form)


@rule(_ALIKE, binds=False)
def _(operator: Operator, *args: Any, **kwargs: Any) -> Any:
    name = operator.name
    given = operator.bind(*args, **kwargs)
    tensors = {key: item for key, item in given.items() if isinstance(item, Tensor)}
    first = next(iter(given))
    target, writes = given[first], isinstance(operator, InPlace) or given.get("inplace", False)
    if writes and not isinstance(target, NestedTensor):
        raise RuntimeError(f"{name}: cannot write a nested tensor into a dense one")
    form = _common_form(name, list(tensors.values()))
    if writes and form != target._form:
        if form.shapes() != target._form.shapes():
            raise RuntimeError(f"{name}: a result of shape {form} does not fit {target._form}")
        form = target._form
    given |= {key: _spread(name, item, form) for key, item in tensors.items()}
    if writes:
        grad = any(item.requires_grad for item in tensors.values())
        return write(name, target, lambda values: operator(**given | {first: values}), grad)
    result = operator(**given)
    if result is given[first] and name == "contiguous" and result.untyped_storage()._read_only:
        result = result.clone()  # as it would be, if the tensor were the view that it stands for
    elif result is given[first] and target._gaps is None:
        return target
    if isinstance(result, tuple):
        return tuple(wrap(item, form) for item in result)
    if not isinstance(result, Tensor) or result.ndim == 0:  # a fact, or a loss
        return result
    return wrap(result, form if form.dim is None else form.around(result, form.dim))


@rule("broadcast_tensors", binds=False)
def _(operator: Operator, *tensors: Tensor) -> tuple[Tensor, ...]:
    form = _common_form(operator.name, list(tensors))
    spread = operator(*[_spread(operator.name, item, form) for item in tensors])
    return tuple(wrap(values, form) for values in spread)


@rule("empty_like zeros_like ones_like full_like rand_like randn_like randint_like")
def _(operator: Operator, input: Any, layout: Any, requires_grad: bool, **rest: Any) -> Tensor:
    form = only_nested(operator.name, input, *rest.values())._form
    if layout not in (None, strided, jagged):
        raise RuntimeError(f"{operator.name}: a nested tensor cannot have the layout {layout}")
    values = operator(values_of(input), **rest)
    return wrap(values, replace(form, layout=layout or form.layout)).requires_grad_(requires_grad)


@rule("new_empty new_zeros new_ones new_full new_tensor", binds=False)
def _(operator: Operator, input: Any, *args: Any, **kwargs: Any) -> Tensor:
    """A dense tensor, unless the shape is the nested tensor's own."""
    input = only_nested(operator.name, input, *args, *kwargs.values())
    if args and isinstance(args[0], (tuple, list)) and tuple(args[0]) == input.shape:
        return getattr(tt, f"{operator.name[4:]}_like")(input, *args[1:], **kwargs)
    return operator(input._values, *args, **kwargs)


@rule("to type_as", binds=False)
def _(operator: Operator, input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    def plain(item: Any) -> Any:
        return item._values if isinstance(item, NestedTensor) else item

    values = values_of(input) if isinstance(input, NestedTensor) else input
    result = operator(values, *map(plain, args), **{k: plain(v) for k, v in kwargs.items()})
    if result is values:
        return input
    return wrap(result, input._form) if isinstance(input, NestedTensor) else result


@rule("detach data")
def _(operator: Operator, input: NestedTensor) -> Tensor:
    twin = input._alias_as(NestedTensor, own_counter=operator.name == "data")
    twin._values = operator(input._values)
    return twin


@rule("detach_ numel _sgd_step _adam_step _adamax_step _adadelta_step _rmsprop_step", binds=False)
def _(operator: Operator, *args: Any, **kwargs: Any) -> Any:
    return operator.decompose(*args, **kwargs)


@rule("is_same_size equal")
def _(operator: Operator, input: Tensor, other: Tensor) -> bool:
    if not (isinstance(input, NestedTensor) and isinstance(other, NestedTensor)):
        return False
    name, form = operator.name, input._form
    is_alike = form.shapes() == other._form.shapes()
    return is_alike and operator(values_of(input), values_as(name, other, form))


@rule("tolist")
def _(operator: Operator, input: NestedTensor) -> list[Any]:
    return [part.tolist() for part in components(input)]


@rule("sum_to_size")
def _(operator: Operator, input: NestedTensor, size: tuple[int, ...]) -> Tensor:
    """The tape asks for this before it converts a gradient."""
    if size != input._form.padded_shape():
        raise NotImplementedError("sum_to_size: does not take nested tensors; use sum")
    return input
