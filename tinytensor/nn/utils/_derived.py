"""A weight that a hook computes from other tensors before each call of its module."""

from __future__ import annotations

from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.nn.modules.module import Module
from tinytensor.nn.parameter import is_lazy


def find_hook(module: Module, kind: type, name: str, label: str = "name") -> Any:
    """The hook of this kind whose attribute `label` names the weight, or None."""
    hooks = module._forward_pre_hooks.values()
    return next((h for h in hooks if isinstance(h, kind) and getattr(h, label) == name), None)


def drop_hook(hooks: dict[int, Any], hook: object) -> None:
    for key in [key for key, other in hooks.items() if other is hook]:
        del hooks[key]


def weight_to_derive(caller: str, module: Module, kind: type, name: str) -> Tensor:
    """The parameter that a new hook of this kind is to replace."""
    if find_hook(module, kind, name) is not None:
        raise RuntimeError(f"{caller}: is already applied to {name!r}")
    weight = getattr(module, name)
    if is_lazy(weight) or module._parameters.get(name) is None:
        raise ValueError(f"{caller}: {name!r} must be an initialised parameter")
    return weight


def undo(caller: str, module: Module, kind: type, name: str, label: str = "name") -> None:
    """Have the hook make its weight a parameter again, and take the hook off."""
    hook = find_hook(module, kind, name, label)
    if hook is None:
        raise ValueError(f"{caller}: there is nothing to remove from {name!r}")
    hook.remove(module)
    drop_hook(module._forward_pre_hooks, hook)
