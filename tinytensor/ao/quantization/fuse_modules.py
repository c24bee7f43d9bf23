"""Joins a layer with the batch normalisation and ReLU after it, so that they round only once."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import Any

from tinytensor import nn
from tinytensor.ao.nn import intrinsic
from tinytensor.nn.utils.fusion import fuse_conv_bn_eval
from tinytensor.nn.utils.parametrize import type_before_parametrizations

__all__ = ["fuse_known_modules", "fuse_modules", "fuse_modules_qat"]

_FUSED = {kind._parts: kind for kind in map(vars(intrinsic).__getitem__, intrinsic.__all__)}
_TRANSPOSED = {
    (nn.ConvTranspose1d, nn.BatchNorm1d),
    (nn.ConvTranspose2d, nn.BatchNorm2d),
    (nn.ConvTranspose3d, nn.BatchNorm3d),
}


def _fused(is_qat: bool, kinds: tuple[type, ...], layers: Sequence[Any]) -> nn.Module:
    if kinds not in _FUSED and (is_qat or kinds not in _TRANSPOSED):
        raise AssertionError(f"fuse_modules: cannot fuse {', '.join(k.__name__ for k in kinds)}")
    if is_qat or kinds[1] is nn.ReLU:
        return _FUSED[kinds](*layers)
    if layers[0].training or layers[1].training:
        raise AssertionError(
            "fuse_modules: folding a batch normalisation needs eval mode; call model.eval(), or "
            "use fuse_modules_qat to go on training"
        )
    folded = fuse_conv_bn_eval(layers[0], layers[1], transpose=kinds in _TRANSPOSED)
    return folded if len(layers) == 2 else _FUSED[kinds[::2]](folded, layers[2])


def _move_hooks(source: nn.Module, target: nn.Module, table: str, marks: Sequence[str]) -> None:
    """Move the hooks in one of a module's tables, with the `marks` that say how to call them."""
    for name in (table, *marks):
        moved = dict(getattr(source, name))
        getattr(source, name).clear()
        getattr(target, name).update(moved)


def _move_outer_hooks(first: nn.Module, last: nn.Module, target: nn.Module) -> None:
    """Give `target` the hooks that ran before `first`, and those that ran after `last`."""
    _move_hooks(first, target, "_forward_pre_hooks", ["_forward_pre_hooks_with_kwargs"])
    marks = ["_forward_hooks_with_kwargs", "_forward_hooks_always_called"]
    _move_hooks(last, target, "_forward_hooks", marks)


def fuse_known_modules(
    mod_list: Sequence[nn.Module],
    is_qat: bool,
    additional_fuser_method_mapping: dict[Any, Callable[..., nn.Module]] | None = None,
) -> list[nn.Module]:
    """What takes the layers' places: one fused module, and then identities.

    The mapping takes a tuple of classes to a function of `is_qat` and the layers.
    """
    kinds = tuple(map(type_before_parametrizations, mod_list))
    own = (additional_fuser_method_mapping or {}).get(kinds)
    fused = own(is_qat, *mod_list) if own else _fused(is_qat, kinds, mod_list)
    if isinstance(fused, intrinsic._FusedModule) and fused[0] is not mod_list[0]:
        _move_outer_hooks(fused[0], nn.Identity(), nn.Identity())  # copies of those moved below
    _move_outer_hooks(mod_list[0], mod_list[-1], fused)
    fused.training = mod_list[0].training
    return [fused, *(nn.Identity().train(fused.training) for _ in mod_list[1:])]


def _fuse(
    model: nn.Module, groups: Any, is_qat: bool, inplace: bool, fuser: Any, options: Any
) -> Any:
    model = model if inplace else copy.deepcopy(model)
    further = (options or {}).get("additional_fuser_method_mapping", {})
    groups = [groups] if all(isinstance(name, str) for name in groups) else groups
    for names in filter(None, groups):
        layers = fuser([model.get_submodule(name) for name in names], is_qat, further)
        for name, layer in zip(names, layers, strict=True):
            model.set_submodule(name, layer)
    return model


def fuse_modules(
    model: nn.Module,
    modules_to_fuse: Sequence[str] | Sequence[Sequence[str]],
    inplace: bool = False,
    fuser_func: Callable[..., list[nn.Module]] = fuse_known_modules,
    fuse_custom_config_dict: dict[str, Any] | None = None,
) -> Any:
    """Fuse each list of named submodules into its first, and leave identities for the others.

    A list is a convolution or linear layer with a batch normalisation, a ReLU or both, or else a
    batch normalisation with a ReLU. The first kind of normalisation is folded into the weight.
    """
    return _fuse(model, modules_to_fuse, False, inplace, fuser_func, fuse_custom_config_dict)


def fuse_modules_qat(
    model: nn.Module,
    modules_to_fuse: Sequence[str] | Sequence[Sequence[str]],
    inplace: bool = False,
    fuser_func: Callable[..., list[nn.Module]] = fuse_known_modules,
    fuse_custom_config_dict: dict[str, Any] | None = None,
) -> Any:
    """`fuse_modules` for a model that goes on training, and so keeps its batch normalisations."""
    return _fuse(model, modules_to_fuse, True, inplace, fuser_func, fuse_custom_config_dict)
