"""Scaled dot-product attention."""

from __future__ import annotations

import math
from collections.abc import Sequence

from tinytensor._cext.dtypes import bool_, float32
from tinytensor._tensor import Tensor
from tinytensor.operators._precision import HALVES, check_floating, widen
from tinytensor.operators.declare import NN, NN_FUNCTIONS, composite, fused

Gradients = tuple[Tensor, Tensor, Tensor]  # of query, key and value


def masked_softmax(scores: Tensor, mask: Tensor | None) -> Tensor:
    """The softmax of `scores + mask`. A query that may see no key attends to nothing."""
    if mask is None:
        return scores.softmax(-1)
    scores = scores + mask
    blind = (scores == -math.inf).all(-1, keepdim=True)
    return scores.masked_fill(blind, 0).softmax(-1).masked_fill(blind, 0)


def _weights(query: Tensor, key: Tensor, mask: Tensor | None, causal: bool, scale: float) -> Tensor:
    """How much each query attends to each key."""
    scores = (query * scale) @ key.mT
    if causal:
        future = scores.new_ones(scores.shape[-2:], dtype=bool_).triu(1)
        scores = scores.masked_fill(future, -math.inf)
    return masked_softmax(scores, mask)


@fused(results=("output", "statistics"))
def _attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, causal: bool, scale: float
) -> tuple[Tensor, Tensor | None]:
    """Of (batch, heads, length, width) tensors. `statistics` are a kernel's notes for backward."""
    if query.dtype in HALVES:
        wide = _attention(query.float(), key.float(), value.float(), widen(mask), causal, scale)
        return wide[0].to(query.dtype), None
    return _weights(query, key, mask, causal, scale) @ value, None


@fused()
def _attention_backward(
    grad: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    causal: bool,
    scale: float,
    output: Tensor,
    statistics: Tensor | None,
) -> Gradients:
    grad, query, key, value = widen(grad), widen(query), widen(key), widen(value)
    weights = _weights(query, key, mask, causal, scale)
    grad_scores = weights * (grad @ value.mT - (grad * output).sum(-1, keepdim=True)) * scale
    return grad_scores @ key, grad_scores.mT @ query, weights.mT @ grad


@_attention.joint_gradient("query", "key", "value")
def _(
    grad: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    causal: bool,
    scale: float,
    output: Tensor,
    statistics: Tensor | None,
    *,
    needs: Sequence[bool],
) -> Gradients:
    return _attention_backward(grad, query, key, value, mask, causal, scale, output, statistics)


def _check_attention(name: str, query: Tensor, key: Tensor, value: Tensor) -> None:
    if query.dtype is not key.dtype or query.dtype is not value.dtype:
        raise RuntimeError(
            f"{name}: got {query.dtype}, {key.dtype} and {value.dtype}; convert them"
        )
    check_floating(name, query)
    if (
        min(query.ndim, key.ndim, value.ndim) < 2
        or query.size(-1) != key.size(-1)
        or key.size(-2) != value.size(-2)
    ):
        raise RuntimeError(
            f"{name}: query, key and value must end in (L, E), (S, E) and (S, V), got "
            f"{tuple(query.shape)}, {tuple(key.shape)} and {tuple(value.shape)}"
        )


def _share_heads(name: str, tensor: Tensor, query: Tensor) -> Tensor:
    """Repeat each head of a key or value for the group of query heads that shares it."""
    heads, own = query.size(-3), tensor.size(-3)
    if own == 0 or heads % own:
        raise RuntimeError(f"{name}: {heads} query heads cannot share {own} key or value heads")
    return tensor if heads == own else tensor.repeat_interleave(heads // own, -3)


def _additive(name: str, mask: Tensor, query: Tensor) -> Tensor:
    if mask.dtype is bool_:
        return query.new_zeros(mask.shape).masked_fill_(~mask, -math.inf)
    if mask.dtype not in (query.dtype, float32):
        raise RuntimeError(f"{name}: a mask is bool, float32 or {query.dtype}, got {mask.dtype}")
    return mask


@composite(NN)
def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """`softmax(query @ key.mT * scale + attn_mask) @ value`; `scale` defaults to width ** -0.5.

    A bool mask is True where a query may look. `is_causal` hides from query i the keys after i.
    `dropout_p` drops attention weights. `enable_gqa` lets groups of query heads share one key head.
    """
    name = "scaled_dot_product_attention"
    _check_attention(name, query, key, value)
    if not 0 <= dropout_p <= 1:
        raise RuntimeError(f"{name}: dropout_p {dropout_p} is outside [0, 1]")
    if enable_gqa:
        key, value = _share_heads(name, key, query), _share_heads(name, value, query)
    if scale is None:
        scale = max(query.size(-1), 1) ** -0.5
    mask = None if attn_mask is None else _additive(name, attn_mask, query)

    alike = query.ndim <= 4 and query.shape[:-2] == key.shape[:-2] == value.shape[:-2]
    if not alike or dropout_p > 0 or (mask is not None and mask.requires_grad):
        weights = _weights(widen(query), widen(key), mask, is_causal, scale)
        return (NN_FUNCTIONS["dropout"](weights, dropout_p) @ widen(value)).to(query.dtype)

    extra = (None,) * (4 - query.ndim)
    if extra:
        query, key, value = query[extra], key[extra], value[extra]
    if mask is not None:
        mask = mask.expand(*query.shape[:3], key.size(2))
    output = _attention(query, key, value, mask, is_causal, scale)[0]
    return output.view(output.shape[len(extra) :]) if extra else output
