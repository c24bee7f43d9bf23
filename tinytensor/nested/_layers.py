"""Matrix products, and the layers of a transformer."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import tinytensor as tt
from tinytensor._cext.dispatch import Operator
from tinytensor._tensor import Tensor
from tinytensor._types import jagged
from tinytensor.nested._dimensions import along
from tinytensor.nested._forms import Ragged
from tinytensor.nested._tensor import (
    NestedTensor,
    each,
    gathered,
    only_nested,
    pack,
    rewrapped,
    rule,
    values_as,
    values_of,
)
from tinytensor.operators.declare import NN_FUNCTIONS


def _last(input: NestedTensor, count: int) -> range:
    return range(input.ndim - 1 - count, input.ndim - 1)


@rule("linear")
def _(operator: Operator, input: Any, weight: Tensor, bias: Tensor | None) -> Tensor:
    input = only_nested("linear", input, weight, bias)
    if weight.ndim == 1:
        return input @ weight if bias is None else input @ weight + bias
    return along("linear", input, lambda x: operator(x, weight, bias), _last(input, 1))


@rule("_lowbit_linear _lowbit_embedding")
def _(operator: Operator, input: NestedTensor, **weight: Any) -> Tensor:
    name = operator.name.removeprefix("_lowbit_")
    return along(name, input, lambda x: operator(x, **weight), _last(input, name == "linear"))


@rule("layer_norm rms_norm", binds=False)
def _(operator: Operator, input: Any, normalized_shape: Any, *args: Any, **kwargs: Any) -> Tensor:
    """`normalized_shape` may hold a ragged size, so the arguments are not bound."""
    name = operator.name
    input = only_nested(name, input, *args, *kwargs.values())
    sizes = tuple(normalized_shape) if hasattr(normalized_shape, "__len__") else (normalized_shape,)
    is_ragged = any(isinstance(size, Ragged) for size in sizes)
    if len(sizes) >= input.ndim or (is_ragged and sizes != input.shape[-len(sizes) :]):
        raise RuntimeError(f"{name}: the components of {input._form} do not end in {sizes}")

    def normalize(x: Tensor) -> Tensor:
        return operator(x, x.shape[-len(sizes) :] if is_ragged else sizes, *args, **kwargs)

    return along(name, input, normalize, _last(input, len(sizes)))


@rule("embedding")
def _(operator: Operator, **given: Any) -> Tensor:
    key = "input" if "input" in given else "indices"
    input = only_nested("embedding", given.pop(key), *given.values())
    if input._form.dim is None and given["scale_grad_by_freq"]:
        raise NotImplementedError("embedding: scale_grad_by_freq needs one ragged dimension")
    return along("embedding", input, lambda x: operator(**given, **{key: x}), [])


@rule("one_hot")
def _(operator: Operator, input: NestedTensor, num_classes: int) -> Tensor:
    count = int(input.max()) + 1 if num_classes == -1 else num_classes
    return along("one_hot", input, lambda x: operator(x, count), [])


@rule("pad")
def _(operator: Operator, input: NestedTensor, pad: tuple[int, ...], **rest: Any) -> Tensor:
    padded = [input.ndim - 2 - place // 2 for place, width in enumerate(pad) if width]
    if len(pad) >= 2 * input.ndim:
        raise RuntimeError("pad: cannot pad the batch dimension of a nested tensor")
    return along("pad", input, lambda x: operator(x[None], pad, **rest)[0], padded)


@rule("cross_entropy nll_loss")
def _(operator: Operator, input: Any, target: Any, **rest: Any) -> Tensor:
    """Of (batch, classes, ragged) scores, as for a dense batch of sequences."""
    if not (input.is_nested and input.ndim == 3 and input._form.dim == 1):
        raise RuntimeError(f"{operator.name}: a nested input must be (batch, classes, ragged)")
    form = input._form if target.ndim == 3 else replace(input._form, sizes=input._form.sizes[1:])
    loss = operator(values_of(input).t(), values_as(operator.name, target, form).t(), **rest)
    return rewrapped(loss, form, 0) if loss.ndim else loss


@rule("embedding_bag")
def _(operator: Operator, input: Any = None, **given: Any) -> Tensor:
    """Each component is one bag."""
    input = only_nested("embedding_bag", input, given["weight"])
    if input.ndim != 2 or given["offsets"] is not None:
        raise ValueError("embedding_bag: a nested input has 2 dimensions, and needs no offsets")
    if (weights := given["per_sample_weights"]) is not None:
        if weights.shape != input.shape:
            raise ValueError("embedding_bag: per_sample_weights must be nested as the input is")
        given["per_sample_weights"] = values_of(weights)
    given |= {"offsets": input._form.ragged.offsets(input.device), "include_last_offset": True}
    return operator(values_of(input), **given)


@rule("tril triu")
def _(operator: Operator, input: NestedTensor, diagonal: int) -> Tensor:
    return along(operator.name, input, lambda x: operator(x, diagonal), _last(input, 2))


def _ragged_from_end(item: Tensor) -> list[int]:
    dims = item._form.ragged_dims() if isinstance(item, NestedTensor) else []
    return [dim + 1 - item.ndim for dim in dims]


@rule("matmul bmm")
def _(operator: Operator, **operands: Any) -> Tensor:
    name, (first, second) = operator.name, operands.values()
    if name == "bmm" and not (first.ndim == second.ndim == 3 and len(first) == len(second)):
        raise RuntimeError(f"bmm: shapes {(*first.shape,)} and {(*second.shape,)} do not align")
    nested = first if first.is_nested else second
    form, rank = nested._form, nested.ndim - 1
    left, right = _ragged_from_end(first), _ragged_from_end(second)
    ragged = {rank + dim for dim in left if dim != -1} | {rank + dim for dim in right if dim != -2}
    if first.ndim == 1 or rank == 1:  # a vector, whose dimension the result lacks
        ragged = {min(dim, rank - 2) for dim in ragged if rank > 1}
    dense = second if first.is_nested else first
    if dense.is_nested:
        is_whole = len(left) == 1 and left == right and left[0] < -2 and first.ndim == second.ndim
        is_whole = is_whole and form.ragged == second._form.ragged
    else:
        is_whole = dense.ndim <= 2 <= rank and form.dim is not None and bool(ragged)
    if is_whole:
        pair = [values_of(item) if item.is_nested else item for item in (first, second)]
        return rewrapped(pair[0] @ pair[1], form, *ragged)
    if rank == 1 and dense.ndim == 2 and not dense.is_nested:  # a matrix, not one vector for each
        products = each(name, lambda x: x @ dense if nested is first else dense @ x, nested)
    else:
        products = each(name, tt.matmul, first, second)
    return gathered(products, form.layout, ragged)


@rule("scaled_dot_product_attention")
def _(
    operator: Operator, query: Any, key: Tensor, value: Tensor, attn_mask: Any, **rest: Any
) -> Tensor:
    """One call for each sequence, so that the work is the sum of the squares of their lengths."""
    name, operands = operator.name, (query, key, value, attn_mask)
    outputs = each(name, lambda *parts: operator(*parts, **rest), *operands)
    if not query.is_nested:
        return tt.stack(outputs)
    form = query._form
    if form.dim == 1 and query.ndim == 4:  # as (length, heads, width), so that the heads can rejoin
        return pack([part.transpose(0, 1) for part in outputs], form.layout, [0]).transpose(1, 2)
    return pack(outputs, form.layout, [dim for dim in form.ragged_dims() if dim < query.ndim - 2])


@rule("multi_head_attention_forward")
def _(operator: Operator, query: Any, key: Any, value: Any, **given: Any) -> tuple[Tensor, Any]:
    """The batch comes first. The weights, if they are wanted, are padded with zeros."""
    name, inputs = operator.name, (query, key, value)
    if not all(item.is_nested and item.ndim == 3 for item in inputs):
        raise RuntimeError(
            f"{name}: query, key and value must all be nested (batch, length, width)"
        )
    for option in ("key_padding_mask", "attn_mask", "static_k", "static_v"):
        if given[option] is not None:
            raise NotImplementedError(f"{name}: takes no {option} with nested tensors")
    rare = ("need_weights", "use_separate_proj_weight", "add_zero_attn")
    if any(given[option] for option in rare) or given["bias_k"] is not None:

        def attend(query: Tensor, key: Tensor, value: Tensor) -> Any:
            if given["is_causal"]:
                given["attn_mask"] = query.new_ones(len(query), len(key), dtype=tt.bool).triu(1)
            return operator(query, key, value, **given)

        outputs, weights = zip(*each(name, attend, *inputs), strict=True)
        padded = None if weights[0] is None else pack(weights, jagged).to_padded_tensor(0)
        return pack(outputs, query.layout, [0]), padded

    linear, weight, bias = NN_FUNCTIONS["linear"], given["in_proj_weight"], given["in_proj_bias"]
    if query is key is value:
        parts = linear(query, weight, bias).chunk(3, -1)
    else:
        parts = map(linear, inputs, weight.chunk(3), [None] * 3 if bias is None else bias.chunk(3))
    heads = [part.unflatten(-1, (given["num_heads"], -1)).transpose(1, 2) for part in parts]
    output = NN_FUNCTIONS["scaled_dot_product_attention"](
        *heads, None, given["dropout_p"] * given["training"], given["is_causal"]
    )
    output = output.transpose(1, 2).flatten(2)
    return linear(output, given["out_proj_weight"], given["out_proj_bias"]), None
