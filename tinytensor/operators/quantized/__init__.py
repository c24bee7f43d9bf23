"""Quantized tensors, fake quantization, and products of bytes."""

from tinytensor.operators._tables import load_families

load_families(__name__)
