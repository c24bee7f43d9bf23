"""Tensors and models in few bits: block-wise integer and float8 codes, and weight-only layers."""

from tinytensor.contrib.lowbit._affine import (
    choose_scale_float8,
    dequantize_affine,
    dequantize_affine_float8,
    quantize_affine,
    quantize_affine_float8,
)
from tinytensor.contrib.lowbit._layers import LowBitEmbedding, LowBitLinear, quantize_weights

__all__ = [
    "LowBitEmbedding",
    "LowBitLinear",
    "choose_scale_float8",
    "dequantize_affine",
    "dequantize_affine_float8",
    "quantize_affine",
    "quantize_affine_float8",
    "quantize_weights",
]
