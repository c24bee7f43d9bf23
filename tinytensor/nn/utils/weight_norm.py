"""Weight normalisation through a hook. `parametrizations.weight_norm` is the newer form."""

from __future__ import annotations

from typing import Any, TypeVar

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.nn.modules.module import Module
from tinytensor.nn.parameter import Parameter
from tinytensor.nn.utils._derived import undo, weight_to_derive
from tinytensor.operators.declare import FUNCTIONS

__all__ = ["WeightNorm", "remove_weight_norm", "weight_norm"]

_Module = TypeVar("_Module", bound=Module)


class WeightNorm:
    """The hook that computes `name` from the length `name_g` and the direction `name_v`."""

    def __init__(self, name: str, dim: int | None) -> None:
        self.name, self.dim = name, -1 if dim is None else dim

    def __call__(self, module: Module, inputs: Any) -> None:
        setattr(module, self.name, self.compute_weight(module))

    def compute_weight(self, module: Module) -> Tensor:
        direction, length = (getattr(module, f"{self.name}_{part}") for part in "vg")
        return FUNCTIONS["_weight_norm"](direction, length, self.dim)

    @staticmethod
    def apply(module: Module, name: str, dim: int | None) -> WeightNorm:
        hook = WeightNorm(name, dim)
        weight = weight_to_derive("weight_norm", module, WeightNorm, name).data
        length = tinytensor.norm_except_dim(weight, 2, hook.dim)
        delattr(module, name)
        module.register_parameter(f"{name}_g", Parameter(length))
        module.register_parameter(f"{name}_v", Parameter(weight))
        hook(module, ())
        module.register_forward_pre_hook(hook)
        return hook

    def remove(self, module: Module) -> None:
        setattr(module, self.name, Parameter(self.compute_weight(module).data))
        for part in "gv":
            delattr(module, f"{self.name}_{part}")


def weight_norm(module: _Module, name: str = "weight", dim: int | None = 0) -> _Module:
    """Train the length of each slice along `dim` apart from its direction. None: of the whole."""
    WeightNorm.apply(module, name, dim)
    return module


def remove_weight_norm(module: _Module, name: str = "weight") -> _Module:
    """Make `name` one parameter again, with the value that it has now."""
    undo("remove_weight_norm", module, WeightNorm, name)
    return module
