"""The tangent of a primitive's result, derived from its gradient rules.

A gradient rule multiplies by the transposed Jacobian. It is linear in `grad`, so its own gradient
multiplies by the Jacobian, and that serves every primitive. Three kinds have a shorter way:

    pointwise       the Jacobian is diagonal, and so its own transpose
    linear          the operator is its own derivative
    a product       the product rule
"""

from __future__ import annotations

from typing import Any

from tinytensor._cext.dispatch import Pointwise, View
from tinytensor._cext.tensor import Edge
from tinytensor._tensor import Tensor
from tinytensor._types import Geometry, contiguous_format
from tinytensor.autograd._regions import _Memory, as_pairs
from tinytensor.autograd.tape import conform
from tinytensor.func._calls import Call, is_inexact, map_tensors, share_memory, tensors_in
from tinytensor.func._levels import covering
from tinytensor.func._reverse import Recording
from tinytensor.operators._tables import FUNCTIONS

# Views are linear too. `value` is a constant that some of these fill in.
_LINEAR = set(
    """clone _to_copy _reshape_copy cat stack sum _sum_to_size _mean cumsum _flip tril triu
    diag_embed _block_diag _add_windows constant_pad_nd _pad_from_inside gather index_select _index
    _embedding _scale_kept _adaptive_average _adaptive_spread _unfold _fold _fourier _real_to_half
    _half_to_real _conjugate copy_ fill_ zero_ tril_ triu_ scatter_add_ index_add_ index_copy_
    index_fill_ _index_put_ scatter_""".split()  # noqa: SIM905
)
# Linear in each of two factors. A `bias` is added to the product.
_PRODUCTS = {
    "_matmul": ("first", "second"),
    "_linear": ("input", "weight"),
    "_convolution": ("input", "weight"),
    "_convolution_input": ("output", "weight"),
    "_convolution_weight": ("input", "output"),
}
_SYMMETRIC = {"_softmax"}  # as for pointwise operators, the gradient rule gives the tangent
_REPARAMETERIZED = {"_standard_gamma", "_sample_dirichlet"}  # other draws have no tangent
_NOWHERE: Any = None  # the node of an edge that only says which form a gradient must have


def _is_linear(call: Call) -> bool:
    return call.name in _LINEAR and call.arguments.get("reduce") != "multiply"


def keeps_no_values(call: Call) -> bool:
    """Whether the tangent can be found without the values that a write replaces."""
    return _is_linear(call) or "generator" in call.arguments


def seen_through(tangent: Tensor, own: Geometry, other: Geometry) -> Tensor:
    """Given the tangent of a tensor, that of an `other` view of its memory."""
    if own.dtype.is_complex and not other.dtype.is_complex:
        return seen_through(FUNCTIONS["view_as_real"](tangent), as_pairs(own), other)
    if other.dtype.is_complex and not own.dtype.is_complex:
        return _as_complex(seen_through(tangent, own, as_pairs(other)))
    # Where elements coincide, as after `expand`, the first speaks for all.
    once = tuple(slice(None if stride else 1) for stride in own.strides)
    tangent = tangent[once]
    memory = _Memory(tangent, own, other)
    memory.seen_as(own)[once].copy_(tangent)
    return memory.seen_as(other)


def _as_complex(pairs: Tensor) -> Tensor:
    return FUNCTIONS["view_as_complex"](pairs.clone(memory_format=contiguous_format))


def tangents_of_result(call: Call, tangents: tuple[Any, ...], result: Any) -> Any:
    """`tangents` runs parallel to the arguments. The answer is formed as `result` is, or None."""
    if "generator" in call.arguments and call.name not in _REPARAMETERIZED:
        return None
    if not any(map(is_inexact, tensors_in([result]))):
        return None
    by_name = dict(zip(call.arguments, tangents, strict=True))
    if type(call.primitive) is View:
        return _of_view(call, tangents[0], result)
    if _is_linear(call):
        return _of_linear(call, by_name)
    if call.name in _PRODUCTS:
        return _of_product(call, by_name, result)
    derivative = call.primitive.derivative
    for place in derivative.ruleless:
        if tensors_in([tangents[place]]):
            parameter = list(call.arguments)[place]
            raise NotImplementedError(
                f"{call.name}: has no derivative for {parameter!r}; detach that argument"
            )
    rules = [
        rule
        for rule in derivative.applied_to(call.values, result)
        if tensors_in([tangents[place] for place in rule[0]])
    ]
    if not rules:
        return None
    is_diagonal = type(call.primitive) is Pointwise and not rules[0][3]
    is_real = not any(tensor.dtype.is_complex for tensor in tensors_in((result, call.values)))
    if is_real and (is_diagonal or call.name in _SYMMETRIC):
        found = _of_pointwise(rules, tangents, result)
    else:
        found = _transposed(call, rules, tangents, result)
    # The rule of `x + 1` passes its tangent on as it is, but a caller may write to either.
    given = tensors_in(tangents)
    return map_tensors(lambda y: y.clone() if any(share_memory(y, x) for x in given) else y, found)


def _fitted(tangent: Tensor, result: Tensor) -> Tensor:
    if tangent.dtype is not result.dtype or tangent._backend is not result._backend:
        tangent = tangent.to(result)
    return tangent if tangent.shape == result.shape else tangent.expand(result.shape)


def _total(terms: list[Tensor], result: Tensor) -> Tensor:
    return _fitted(sum(terms[1:], terms[0]), result)


def _of_view(call: Call, tangent: Tensor, result: Any) -> Any:
    """A tangent need not be laid out as its tensor is, which matters to a few views."""
    if call.name in ("as_strided", "_restride"):
        return seen_through(tangent, call.values[0]._geometry, result._geometry)
    if call.name == "view_as_complex":
        return _as_complex(tangent)
    if call.name in ("_view", "_alias"):
        return tangent.reshape(result.shape)
    return call.run(**{next(iter(call.arguments)): tangent})


def _of_linear(call: Call, tangents: dict[str, Any]) -> Tensor:
    def or_zeros(value: Any, tangent: Any) -> Any:
        if isinstance(value, tuple) and any(map(is_inexact, value)):
            return tuple(map(or_zeros, value, tangent))
        if tangent is None and isinstance(value, Tensor):
            return value.new_zeros(value.shape)
        return tangent

    changes: dict[str, Any] = {}
    for name, value in call.arguments.items():
        if name in ("value", "src") and not isinstance(value, Tensor):
            changes[name] = None if value is None else 0
        elif name in ("value", "src") or any(map(is_inexact, tensors_in([value]))):
            changes[name] = or_zeros(value, tangents[name])
    if call.writes:
        others = [*call.tensors, *tensors_in(changes.values())]
        changes["input"] = covering(changes["input"], others).clone()
    return call.run(**changes)


def _of_product(call: Call, tangents: dict[str, Any], result: Tensor) -> Tensor:
    unbiased = {"bias": None} if "bias" in tangents else {}
    terms = [
        call.run(**{factor: tangents[factor]}, **unbiased)
        for factor in _PRODUCTS[call.name]
        if tangents[factor] is not None
    ]
    if (bias := tangents.get("bias")) is not None:
        spatial = result.ndim - 2 if "window" in tangents else 0
        terms.append(bias.reshape(len(bias), *[1] * spatial))
    return _total(terms, result)


def _of_pointwise(rules: list[Any], tangents: tuple[Any, ...], result: Tensor) -> Tensor:
    terms = [
        function(_fitted(tangents[places[0]], result), *values)
        for places, function, values, _ in rules
    ]
    return _total(terms, result)


def _transposed(call: Call, rules: list[Any], tangents: tuple[Any, ...], result: Any) -> Any:
    count = call.primitive.derivative.output_count
    outputs = (result if isinstance(result, tuple) else (result,))[: None if count < 0 else count]
    recording = Recording()
    # Any weights would do, as the rules are linear in them. Some rules treat zeros apart.
    ones = [y.new_ones(y.shape) if is_inexact(y) else None for y in outputs]
    weights = map_tensors(recording.watch, ones)
    gradients, directions = [], []

    def pull_back() -> None:
        grad = weights[0] if count == 1 else weights
        for places, function, values, is_joint in rules:
            inputs, own = (_items(each, places) for each in (call.values, tangents))
            needs = [isinstance(tangent, Tensor) for tangent in own]
            found = function(grad, *values, needs=needs) if is_joint else [function(grad, *values)]
            for gradient, input, tangent, need in zip(found, inputs, own, needs, strict=False):
                if need and gradient is not None:
                    gradients.append(conform(gradient, Edge(_NOWHERE, 0, input)))
                    directions.append(tangent)

    recording.run(pull_back)
    pushed = iter(recording.pull(gradients, directions, retain_graph=False))
    found = tuple(None if one is None else next(pushed) for one in ones)
    return found if isinstance(result, tuple) else found[0]


def _items(values: tuple[Any, ...], places: tuple[int, ...]) -> list[Any]:
    """One for each edge of a rule: an argument, or each item of one that is a tuple."""
    chosen = [values[place] for place in places]
    return [item for value in chosen for item in (value if type(value) is tuple else (value,))]
