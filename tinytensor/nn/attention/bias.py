"""Causal masks that are only described, to pass to `scaled_dot_product_attention`."""

from __future__ import annotations

import enum
from collections.abc import Callable
from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.operators.attention import scaled_dot_product_attention

__all__ = ["CausalBias", "CausalVariant", "causal_lower_right", "causal_upper_left"]


class CausalVariant(enum.IntEnum):
    """The corner of the (queries, keys) matrix that the mask's diagonal runs through."""

    UPPER_LEFT = 1
    LOWER_RIGHT = 2


class CausalBias(Tensor):
    """Stands for a triangular `attn_mask`, and holds no values."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        return tinytensor.empty(0)._alias_as(cls)

    def __init__(self, variant: CausalVariant, seq_len_q: int, seq_len_kv: int) -> None:
        self.variant = CausalVariant(variant)
        self.seq_len_q, self.seq_len_kv = seq_len_q, seq_len_kv

    def _diagonal(self) -> int:
        return 0 if self.variant is CausalVariant.UPPER_LEFT else self.seq_len_kv - self.seq_len_q

    def _materialize(self, device: Any = None) -> Tensor:
        shape = self.seq_len_q, self.seq_len_kv
        return tinytensor.ones(shape, dtype=tinytensor.bool, device=device).tril(self._diagonal())

    def __repr__(self) -> str:
        return repr(self._materialize())

    @classmethod
    def __torch_function__(
        cls, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func is not scaled_dot_product_attention:
            raise NotImplementedError(f"{func.__name__}: a CausalBias serves only as an attn_mask")
        call = scaled_dot_product_attention.bind(*args, **(kwargs or {}))
        if call["is_causal"]:
            raise ValueError(
                "scaled_dot_product_attention: pass a CausalBias or is_causal, not both"
            )
        bias = call.pop("attn_mask")
        if bias._diagonal() == 0:
            return func(**call | {"is_causal": True})
        return func(**call, attn_mask=bias._materialize(call["query"].device))


def causal_upper_left(*size: int) -> CausalBias:
    """For (queries, keys): the first query sees the first key only, as with `is_causal`."""
    return CausalBias(CausalVariant.UPPER_LEFT, *size)


def causal_lower_right(*size: int) -> CausalBias:
    """For (queries, keys): the last query sees every key, as decoding with a cache needs."""
    return CausalBias(CausalVariant.LOWER_RIGHT, *size)
