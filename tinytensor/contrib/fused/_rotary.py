"""The rotary position embedding, in which feature `i` is paired with feature `i + width / 2`."""

from __future__ import annotations

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.operators._precision import check_floating, widen
from tinytensor.operators._shapes import common_shape
from tinytensor.operators.declare import HIDDEN, composite, fused


def _quarter_turn(input: Tensor) -> Tensor:
    first, second = input.tensor_split(2, -1)
    return tinytensor.cat([-second, first], -1)


@fused()
def _rotate_pairs(input: Tensor, cos: Tensor, sin: Tensor, transposed: bool) -> Tensor:
    """The tables have an entry for each feature, or one for each pair."""
    if cos.size(-1) != input.size(-1):
        cos, sin = cos.tile(2), sin.tile(2)
    if transposed:
        return input * cos - _quarter_turn(input * sin)
    return input * cos + _quarter_turn(input) * sin


def _per_entry(shares: Tensor, table: Tensor) -> Tensor:
    return shares if shares.size(-1) == table.size(-1) else shares.unflatten(-1, (2, -1)).sum(-2)


_rotate_pairs.gradient(
    input=lambda grad, cos, sin, transposed: _rotate_pairs(grad, cos, sin, not transposed),
    cos=lambda grad, input, cos: _per_entry(grad * input, cos),
    sin=lambda grad, input, sin, transposed: _per_entry(
        input * _quarter_turn(grad) if transposed else grad * _quarter_turn(input), sin
    ),
)


def _rotate(name: str, input: Tensor, cos: Tensor, sin: Tensor, offset: int) -> Tensor:
    for tensor in (input, cos, sin):
        check_floating(name, tensor)
    if input.ndim < 2 or input.size(-1) % 2:
        raise RuntimeError(
            f"{name}: needs (..., positions, width) with an even width, got {tuple(input.shape)}"
        )
    length, width = input.shape[-2:]
    if cos.shape != sin.shape or cos.ndim < 2 or cos.size(-1) not in (width // 2, width):
        raise RuntimeError(
            f"{name}: cos and sin need one shape, (positions, {width // 2}) or (positions, "
            f"{width}); got {tuple(cos.shape)} and {tuple(sin.shape)}"
        )
    if not 0 <= offset <= cos.size(-2) - length:
        raise IndexError(
            f"{name}: {length} positions from {offset} on do not fit tables of {cos.size(-2)}"
        )
    if 2 < cos.ndim < input.ndim:  # (batch, positions, width), for (batch, heads, positions, width)
        shape = (*cos.shape[:-2], *[1] * (input.ndim - cos.ndim), *cos.shape[-2:])
        cos, sin = cos.view(shape), sin.view(shape)
    if common_shape(name, [input.shape[:-2], cos.shape[:-2]]) != input.shape[:-2]:
        raise RuntimeError(
            f"{name}: tables of shape {tuple(cos.shape)} do not broadcast to {tuple(input.shape)}"
        )
    wide = widen(input)
    cos, sin = (table.narrow(-2, offset, length).to(wide.dtype) for table in (cos, sin))
    return _rotate_pairs(wide, cos, sin, False).to(input.dtype)


@composite(HIDDEN)
def rotary_embedding(input: Tensor, cos: Tensor, sin: Tensor, position_offset: int = 0) -> Tensor:
    """Turn each pair of features of `input`, (..., positions, width), by its position's angle.

    Feature `i` pairs with `i + width / 2`, as in GPT-NeoX and in transformers' Llama. Position `p`
    uses row `position_offset + p` of the tables, which has an entry for each pair or for each
    feature. Any leading dimensions of the tables line up with the first ones of `input`.
    """
    return _rotate("rotary_embedding", input, cos, sin, position_offset)


@composite(HIDDEN)
def fused_rope(
    query: Tensor, key: Tensor, cos: Tensor, sin: Tensor, position_offset: int = 0
) -> tuple[Tensor, Tensor]:
    """`rotary_embedding` of the query and of the key, which may have fewer heads."""
    return (
        _rotate("fused_rope", query, cos, sin, position_offset),
        _rotate("fused_rope", key, cos, sin, position_offset),
    )
