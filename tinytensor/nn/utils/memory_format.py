"""Changes the memory format of the convolutions' weights, and of nothing else in a model."""

from __future__ import annotations

from typing import Any

from tinytensor.nn.modules import conv
from tinytensor.nn.modules.module import Module


def _convert(module: Module, memory_format: Any, *kinds: type[Module]) -> Any:
    for layer in module.modules():
        if isinstance(layer, kinds):
            layer.weight.data = layer.weight.detach().clone(memory_format=memory_format)
    return module


def convert_conv2d_weight_memory_format(module: Module, memory_format: Any) -> Any:
    """For each Conv2d and ConvTranspose2d in `module`."""
    return _convert(module, memory_format, conv.Conv2d, conv.ConvTranspose2d)


def convert_conv3d_weight_memory_format(module: Module, memory_format: Any) -> Any:
    """For each Conv3d and ConvTranspose3d in `module`."""
    return _convert(module, memory_format, conv.Conv3d, conv.ConvTranspose3d)
