"""Short chains of operators as one call, most of them from language models."""

from tinytensor.contrib.fused._gating import fused_swiglu, silu_and_mul, silu_mul, swish
from tinytensor.contrib.fused._rotary import fused_rope, rotary_embedding
from tinytensor.contrib.fused._sampling import sample
from tinytensor.contrib.fused._shorthands import (
    add_relu,
    conv2d_relu,
    cot,
    csc,
    fused_mul_add,
    sec,
    squared_difference,
    sum_abs_error,
    sum_squared_error,
)

__all__ = [
    "add_relu",
    "conv2d_relu",
    "cot",
    "csc",
    "fused_mul_add",
    "fused_rope",
    "fused_swiglu",
    "rotary_embedding",
    "sample",
    "sec",
    "silu_and_mul",
    "silu_mul",
    "squared_difference",
    "sum_abs_error",
    "sum_squared_error",
    "swish",
]
