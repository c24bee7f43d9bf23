"""Spectral normalisation through a hook. `parametrizations.spectral_norm` is the newer form."""

from __future__ import annotations

from typing import Any, TypeVar

from tinytensor._tensor import Tensor
from tinytensor.nn.modules.module import Module
from tinytensor.nn.parameter import Parameter
from tinytensor.nn.utils import _power_iteration as power
from tinytensor.nn.utils._derived import drop_hook, undo, weight_to_derive

__all__ = ["SpectralNorm", "remove_spectral_norm", "spectral_norm"]

_Module = TypeVar("_Module", bound=Module)
_PARTS = ("orig", "u", "v")


class SpectralNorm:
    """The hook that computes `name` from `name_orig` and the vectors `name_u` and `name_v`."""

    _version = 1

    def __init__(
        self, name: str = "weight", n_power_iterations: int = 1, dim: int = 0, eps: float = 1e-12
    ) -> None:
        power.check_iterations(n_power_iterations)
        self.name, self.n_power_iterations, self.dim, self.eps = name, n_power_iterations, dim, eps

    def __call__(self, module: Module, inputs: Any) -> None:
        setattr(module, self.name, self.compute_weight(module, module.training))

    def compute_weight(self, module: Module, do_power_iteration: bool) -> Tensor:
        weight, left, right = (getattr(module, f"{self.name}_{part}") for part in _PARTS)
        matrix = power.as_matrix(weight, self.dim)
        if do_power_iteration:
            power.iterate(matrix.mH, right, left, self.n_power_iterations, self.eps)
        return weight / power.largest_value(matrix, left, right)

    @staticmethod
    def apply(
        module: Module, name: str, n_power_iterations: int, dim: int, eps: float
    ) -> SpectralNorm:
        hook = SpectralNorm(name, n_power_iterations, dim, eps)
        weight: Any = weight_to_derive("spectral_norm", module, SpectralNorm, name)
        left, right = power.random_vectors(power.as_matrix(weight.data, dim), eps)
        delattr(module, name)
        module.register_parameter(f"{name}_orig", weight)
        module.register_buffer(f"{name}_u", left)
        module.register_buffer(f"{name}_v", right)
        setattr(module, name, weight.data)  # so that initialising it reaches the parameter
        module.register_forward_pre_hook(hook)
        module._register_state_dict_hook(SpectralNormStateDictHook(hook))
        module._register_load_state_dict_pre_hook(SpectralNormLoadStateDictPreHook(hook))
        return hook

    def remove(self, module: Module) -> None:
        setattr(module, self.name, Parameter(self.compute_weight(module, False).detach()))
        for part in _PARTS:
            delattr(module, f"{self.name}_{part}")
        for hooks in (module._state_dict_hooks, module._load_state_dict_pre_hooks):
            for hook in list(hooks.values()):
                if getattr(getattr(hook, "hook", hook), "fn", None) is self:
                    drop_hook(hooks, hook)


class _StateHook:
    def __init__(self, fn: SpectralNorm) -> None:
        self.fn = fn


class SpectralNormStateDictHook(_StateHook):
    """Notes in a state dict which format its entries have."""

    def __call__(self, module: Module, state: Any, prefix: str, metadata: dict[str, Any]) -> None:
        metadata.setdefault("spectral_norm", {})[f"{self.fn.name}.version"] = self.fn._version


class SpectralNormLoadStateDictPreHook(_StateHook):
    """The first format kept the normalised weight and no right vector. This recovers the vector."""

    def __call__(self, state: dict[str, Tensor], prefix: str, *unused: Any) -> None:
        key = prefix + self.fn.name
        if f"{key}_v" not in state and {key, f"{key}_orig", f"{key}_u"} <= state.keys():
            matrix, left = power.as_matrix(state[f"{key}_orig"], self.fn.dim), state[f"{key}_u"]
            right, wanted = matrix.pinverse().mv(left), matrix.norm() / state.pop(key).norm()
            state[f"{key}_v"] = right * (wanted / power.largest_value(matrix, left, right))


def spectral_norm(
    module: _Module,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> _Module:
    """Divide a weight by its largest singular value (Miyato et al., 2018), with rows along `dim`.

    Each call in training refines the estimate by `n_power_iterations`.
    """
    SpectralNorm.apply(module, name, n_power_iterations, power.output_dim(module, dim), eps)
    return module


def remove_spectral_norm(module: _Module, name: str = "weight") -> _Module:
    """Make `name` a parameter again, with the value that it has now."""
    undo("remove_spectral_norm", module, SpectralNorm, name)
    return module
