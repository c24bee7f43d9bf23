"""All of a model's parameters as one vector, and back."""

from __future__ import annotations

from collections.abc import Iterable

import tinytensor
from tinytensor._tensor import Tensor


def _on_one_device(name: str, parameters: Iterable[Tensor]) -> list[Tensor]:
    listed = list(parameters)
    if any(parameter.device != listed[0].device for parameter in listed):
        raise TypeError(f"{name}: the parameters must be on one device")
    return listed


def parameters_to_vector(parameters: Iterable[Tensor]) -> Tensor:
    """The parameters, flattened and joined. Gradients flow back to them."""
    listed = _on_one_device("parameters_to_vector", parameters)
    return tinytensor.cat([parameter.reshape(-1) for parameter in listed])


def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor]) -> None:
    """Make each parameter a view of the next part of `vec`."""
    if not isinstance(vec, Tensor):
        raise TypeError(f"vector_to_parameters: 'vec' must be a tensor, got {type(vec).__name__}")
    listed = _on_one_device("vector_to_parameters", parameters)
    sizes = [parameter.numel() for parameter in listed]
    if len(vec) < sum(sizes):
        raise RuntimeError(f"vector_to_parameters: needs {sum(sizes)} values, got {len(vec)}")
    for parameter, part in zip(listed, vec.data[: sum(sizes)].split(sizes), strict=False):
        parameter.data = part.view(parameter.shape)
