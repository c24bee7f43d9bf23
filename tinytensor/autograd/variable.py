"""`Variable`, which programs wrapped their tensors in before PyTorch 0.4."""

from __future__ import annotations

import warnings
from typing import Any

import tinytensor
from tinytensor._tensor import Tensor

__all__ = ["Variable"]


class _AnyTensor(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Tensor)


class Variable(metaclass=_AnyTensor):
    """Gives a new leaf over the memory of `data`. Every tensor counts as an instance."""

    def __new__(
        cls, data: Tensor | None = None, requires_grad: bool = False, volatile: bool = False
    ) -> Any:
        if volatile and requires_grad:
            raise ValueError("Variable: volatile and requires_grad cannot both be true")
        if volatile:
            warnings.warn("Variable: 'volatile' does nothing; use no_grad()", stacklevel=2)
        if data is not None and not isinstance(data, Tensor):
            raise TypeError(f"Variable: needs a tensor, got {type(data).__name__}")
        leaf = tinytensor.empty(0) if data is None else data.detach()
        return leaf.requires_grad_(bool(requires_grad))
