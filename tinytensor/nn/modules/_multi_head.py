"""MultiheadAttention. PyTorch keeps it among the activations, so it is offered from there."""

from __future__ import annotations

from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.autograd import is_grad_enabled
from tinytensor.nn import functional as F
from tinytensor.nn import init
from tinytensor.nn.modules.linear import NonDynamicallyQuantizableLinear
from tinytensor.nn.modules.module import Module
from tinytensor.nn.modules.utils import _new_parameter


def is_inferring(module: Module, input: Tensor) -> bool:
    """Whether a batch meets a module in eval mode, and nothing will be recorded.

    PyTorch then takes another path, whose results have another layout.
    """
    if module.training or input.dim() != 3:
        return False
    return not (is_grad_enabled() and any(t.requires_grad for t in (input, *module.parameters())))


class MultiheadAttention(Module):
    """Attention in `num_heads` subspaces at once (Vaswani et al., 2017).

    Inputs are (length, [batch,] width), unless `batch_first`. `add_bias_kv` appends a learned key
    and value to every sequence, and `add_zero_attn` a zero one.
    """

    __module__ = "tinytensor.nn.modules.activation"

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        if embed_dim <= 0 or num_heads <= 0:
            raise ValueError(
                f"MultiheadAttention: sizes must be positive, got {embed_dim=} and {num_heads=}"
            )
        if embed_dim % num_heads:
            raise AssertionError(
                f"MultiheadAttention: {num_heads} heads cannot share a width of {embed_dim} equally"
            )
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim, self.vdim = (embed_dim if size is None else size for size in (kdim, vdim))
        self.dropout, self.add_zero_attn, self.batch_first = dropout, add_zero_attn, batch_first
        self._qkv_same_embed_dim = packed = self.kdim == self.vdim == embed_dim

        for name, shape, wanted in (
            ("in_proj_weight", (3 * embed_dim, embed_dim), packed),
            ("q_proj_weight", (embed_dim, embed_dim), not packed),
            ("k_proj_weight", (embed_dim, self.kdim), not packed),
            ("v_proj_weight", (embed_dim, self.vdim), not packed),
            ("in_proj_bias", (3 * embed_dim,), bias),
        ):
            self.register_parameter(name, _new_parameter(shape, device, dtype, wanted))
        self.out_proj = NonDynamicallyQuantizableLinear(embed_dim, embed_dim, bias, device, dtype)
        self.bias_k = _new_parameter((1, 1, embed_dim), device, dtype, add_bias_kv)
        self.bias_v = _new_parameter((1, 1, embed_dim), device, dtype, add_bias_kv)
        self._reset_parameters()

    def _reset_parameters(self) -> None:
        separate = (self.q_proj_weight, self.k_proj_weight, self.v_proj_weight)
        for fill, parameters in (
            (init.xavier_uniform_, (self.in_proj_weight, *separate)),
            (init.zeros_, (self.in_proj_bias, self.out_proj.bias)),
            (init.xavier_normal_, (self.bias_k, self.bias_v)),
        ):
            for parameter in parameters:
                if parameter is not None:
                    fill(parameter)

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        """The output, and the weights if `need_weights`. A True in a mask forbids looking there."""
        if query.is_nested and not self.batch_first:
            raise RuntimeError("MultiheadAttention: nested tensors need batch_first=True")
        inputs = [query, key, value]
        swaps = self.batch_first and query.dim() == 3 and not query.is_nested
        if swaps:  # inputs that are one tensor stay so, and then share a matrix product
            swapped = {id(tensor): tensor for tensor in inputs}
            swapped = {place: tensor.transpose(0, 1) for place, tensor in swapped.items()}
            inputs = [swapped[id(tensor)] for tensor in inputs]
        output, weights = F.multi_head_attention_forward(
            inputs[0], inputs[1], inputs[2], self.embed_dim, self.num_heads,
            self.in_proj_weight, self.in_proj_bias, self.bias_k, self.bias_v, self.add_zero_attn,
            self.dropout, self.out_proj.weight, self.out_proj.bias, self.training,
            key_padding_mask, need_weights, attn_mask, not self._qkv_same_embed_dim,
            self.q_proj_weight, self.k_proj_weight, self.v_proj_weight,
            average_attn_weights=average_attn_weights, is_causal=is_causal,
        )  # fmt: skip
        if swaps:
            output = output.transpose(0, 1)
            if query is key is value and is_inferring(self, query):
                output = output.contiguous()
        return output, weights
