"""Multi-head attention: project, split into heads, attend, join the heads and project again.

Errors are AssertionError where PyTorch's are.
"""

from __future__ import annotations

import math
import warnings

from tinytensor._cext.dtypes import bool_
from tinytensor._tensor import Tensor
from tinytensor.operators.attention import masked_softmax, scaled_dot_product_attention
from tinytensor.operators.declare import NN, composite
from tinytensor.operators.dropout import dropout
from tinytensor.operators.joining import cat
from tinytensor.operators.products import linear

_NAME = "multi_head_attention_forward"


def _expect(
    label: str, tensor: Tensor, *shapes: tuple[int, ...], error: type[Exception] = AssertionError
) -> None:
    if tensor.shape not in shapes:
        wanted = " or ".join(map(str, shapes))
        raise error(f"{_NAME}: {label} must have shape {wanted}, got {tuple(tensor.shape)}")


def _project_packed(
    query: Tensor, key: Tensor, value: Tensor, weight: Tensor, bias: Tensor | None
) -> list[Tensor]:
    """Inputs that are one tensor share one matrix product."""
    width = query.size(-1)
    groups = [(query, 1), (key, 1), (value, 1)]
    if key is value:
        groups = [(query, 1), (key, 2)]
        if query is key:
            return list(linear(query, weight, bias).chunk(3, -1))
    rows = [count * width for _, count in groups]
    biases = [None] * len(rows) if bias is None else bias.split(rows)
    return [
        part
        for (input, count), own_weight, own_bias in zip(
            groups, weight.split(rows), biases, strict=True
        )
        for part in linear(input, own_weight, own_bias).chunk(count, -1)
    ]


def _to_add(label: str, mask: Tensor, query: Tensor) -> Tensor:
    if mask.dtype is bool_:
        return query.new_zeros(mask.shape).masked_fill_(mask, -math.inf)
    if not mask.is_floating_point():
        raise AssertionError(f"{_NAME}: {label} must be bool or floating-point, got {mask.dtype}")
    return mask


def _merged_mask(
    mask: Tensor | None, padding: Tensor | None, query: Tensor, keys: int, extra: int
) -> Tensor | None:
    """What to add to the scores. Neither mask covers the `extra` keys, which all may see."""
    batch, heads, queries, _ = query.shape
    if mask is not None and padding is not None and mask.dtype is not padding.dtype:
        warnings.warn(f"{_NAME}: the two masks should have one dtype", stacklevel=3)
    if mask is not None:
        shapes = (queries, keys), (batch * heads, queries, keys)
        _expect("attn_mask", mask, *shapes, error=RuntimeError)
        mask = _to_add("attn_mask", mask, query)
        mask = mask.unflatten(0, (batch, heads)) if mask.ndim == 3 else mask
    if padding is not None:
        _expect("key_padding_mask", padding, (batch, keys))
        padding = _to_add("key_padding_mask", padding, query)[:, None, None]
        mask = padding if mask is None else mask + padding
    if mask is not None and extra:
        mask = cat([mask, mask.new_zeros(*mask.shape[:-1], extra)], -1)
    return mask


def _heads(projected: Tensor, learned: Tensor | None, static: Tensor | None, count: int) -> Tensor:
    """From (length, batch, width) to (batch, heads, length, width / heads)."""
    _, batch, width = projected.shape
    if learned is not None:
        if static is not None:
            raise AssertionError(f"{_NAME}: bias_k and bias_v cannot join static keys or values")
        projected = cat([projected, learned.expand(1, batch, width)])
    if static is None:
        return projected.view(len(projected), batch, count, width // count).permute(1, 2, 0, 3)
    _expect("a static key or value", static, (batch * count, static.size(1), width // count))
    return static.unflatten(0, (batch, count))


def _check_ranks(
    query: Tensor, key: Tensor, value: Tensor, padding: Tensor | None, mask: Tensor | None
) -> None:
    if query.ndim not in (2, 3) or key.ndim != query.ndim or key.shape[:-1] != value.shape[:-1]:
        raise AssertionError(
            f"{_NAME}: query, key and value must all be (length, [batch,] width), with as many "
            f"keys as values; got {tuple(query.shape)}, {tuple(key.shape)} and {tuple(value.shape)}"
        )
    if query.shape[1:-1] != key.shape[1:-1]:
        raise RuntimeError(f"{_NAME}: got batches of {query.size(1)} and of {key.size(1)}")
    if padding is not None and padding.ndim != query.ndim - 1:
        raise AssertionError(f"{_NAME}: key_padding_mask must have {query.ndim - 1} dimensions")
    if mask is not None and mask.ndim not in (2, 3):
        raise AssertionError(f"{_NAME}: attn_mask must have 2 or 3 dimensions, got {mask.ndim}")


@composite(NN)
def multi_head_attention_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    embed_dim_to_check: int,
    num_heads: int,
    in_proj_weight: Tensor | None,
    in_proj_bias: Tensor | None,
    bias_k: Tensor | None,
    bias_v: Tensor | None,
    add_zero_attn: bool,
    dropout_p: float,
    out_proj_weight: Tensor,
    out_proj_bias: Tensor | None,
    training: bool = True,
    key_padding_mask: Tensor | None = None,
    need_weights: bool = True,
    attn_mask: Tensor | None = None,
    use_separate_proj_weight: bool = False,
    q_proj_weight: Tensor | None = None,
    k_proj_weight: Tensor | None = None,
    v_proj_weight: Tensor | None = None,
    static_k: Tensor | None = None,
    static_v: Tensor | None = None,
    average_attn_weights: bool = True,
    is_causal: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """What `nn.MultiheadAttention` computes, for (length, [batch,] width) inputs.

    Returns the output, and the attention weights if `need_weights`. A bool mask is True where a
    query may not look. `is_causal` promises that `attn_mask` is the causal mask.
    """
    _check_ranks(query, key, value, key_padding_mask, attn_mask)
    width = query.size(-1)
    if width != embed_dim_to_check or width % num_heads:
        raise AssertionError(
            f"{_NAME}: expected a width of {embed_dim_to_check} that {num_heads} heads can share, "
            f"got {width}"
        )
    if is_causal and attn_mask is None:
        raise RuntimeError(f"{_NAME}: is_causal only describes attn_mask, so pass the mask too")
    if (bias_k is None) != (bias_v is None):
        raise AssertionError(f"{_NAME}: bias_k and bias_v must be given together")

    separate = [w for w in (q_proj_weight, k_proj_weight, v_proj_weight) if w is not None]
    if use_separate_proj_weight and len(separate) == 3:
        biases = [None] * 3 if in_proj_bias is None else in_proj_bias.chunk(3)
        for input, weight in zip((query, key, value), separate, strict=True):
            _expect("a projection", weight, (width, input.size(-1)))
        projected = list(map(linear, (query, key, value), separate, biases))
    elif not use_separate_proj_weight and in_proj_weight is not None:
        _expect("value", value, key.shape)
        projected = _project_packed(query, key, value, in_proj_weight, in_proj_bias)
    else:
        raise AssertionError(f"{_NAME}: the weights of the input projections are missing")
    batched = query.ndim == 3
    if not batched:
        projected = [part.unsqueeze(1) for part in projected]
        key_padding_mask = None if key_padding_mask is None else key_padding_mask.unsqueeze(0)

    query = _heads(projected[0], None, None, num_heads)
    key = _heads(projected[1], bias_k, static_k, num_heads)
    value = _heads(projected[2], bias_v, static_v, num_heads)
    if add_zero_attn:
        zeros = key.new_zeros(*key.shape[:2], 1, key.size(3))
        key, value = cat([key, zeros], 2), cat([value, zeros], 2)
    extra = (bias_k is not None) + add_zero_attn
    is_causal = is_causal and key_padding_mask is None and not need_weights
    mask = None
    if not is_causal:
        mask = _merged_mask(attn_mask, key_padding_mask, query, key.size(2) - extra, extra)

    dropout_p, weights = dropout_p if training else 0.0, None
    if need_weights:
        scores = (query * query.size(3) ** -0.5) @ key.mT
        weights = masked_softmax(scores, None if mask is None else mask.to(scores.dtype))
        weights = dropout(weights, dropout_p)
        output = weights @ value
        weights = weights.mean(1) if average_attn_weights else weights
    else:
        output = scaled_dot_product_attention(query, key, value, mask, dropout_p, is_causal)
    output = linear(output.permute(2, 0, 1, 3).flatten(2), out_proj_weight, out_proj_bias)
    if batched:
        return output, weights
    return output.squeeze(1), None if weights is None else weights.squeeze(0)
