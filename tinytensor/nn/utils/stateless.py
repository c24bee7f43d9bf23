"""Calls a module with other tensors in the place of its own."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.nn.modules.module import Module

__all__ = ["functional_call"]

_ABSENT: Any = object()


def _with_ties(own: dict[str, Tensor], given: Mapping[str, Any]) -> dict[str, Any]:
    """`given`, and the same values under the other paths of the tensors that they replace."""
    by_tensor: dict[int, Any] = {}
    for path in given.keys() & own.keys():
        if by_tensor.setdefault(id(own[path]), given[path]) is not given[path]:
            raise ValueError(
                f"functional_call: {path!r} is tied to a tensor that got another value; pass "
                "tie_weights=False"
            )
    tied = {path: by_tensor[id(tensor)] for path, tensor in own.items() if id(tensor) in by_tensor}
    return {**given, **tied}


def _swap(module: Module, path: str, new: Any) -> Any:
    """Put `new` at `path`, without the checks of registration, and return what was there."""
    parent, _, name = path.rpartition(".")
    owner = module.get_submodule(parent)
    table = next((t for t in (owner._parameters, owner._buffers) if name in t), None)
    if table is not None:
        old, table[name] = table[name], new
        return old
    old = getattr(owner, name, _ABSENT)
    if not (old is _ABSENT or old is None or isinstance(old, Tensor)):
        raise TypeError(f"functional_call: {path!r} is a {type(old).__name__}, not a tensor")
    if new is _ABSENT:
        delattr(owner, name)
    else:
        setattr(owner, name, new)
    return old


@contextlib.contextmanager
def _reparametrize_module(
    module: Module,
    parameters_and_buffers: dict[str, Tensor],
    tie_weights: bool = False,
    strict: bool = False,
) -> Iterator[None]:
    """Inside, the module has these tensors. Any that it reassigns are written back to the dict."""
    own: dict[str, Tensor] = dict(module.named_parameters(remove_duplicate=False))
    own.update(module.named_buffers(remove_duplicate=False))
    given = _with_ties(own, parameters_and_buffers) if tie_weights else parameters_and_buffers
    for path, value in given.items():
        if value is not None and not isinstance(value, Tensor):
            raise TypeError(
                f"functional_call: {path!r} must be a tensor, got {type(value).__name__}"
            )
    if strict and given.keys() != own.keys():
        raise RuntimeError(
            f"functional_call: missing keys {sorted(own.keys() - given.keys())}, unexpected keys "
            f"{sorted(given.keys() - own.keys())}"
        )
    replaced = {}
    try:
        for path, value in given.items():
            replaced[path] = _swap(module, path, value)
        yield
    finally:
        for path in reversed(replaced):
            value = _swap(module, path, replaced[path])
            if path in parameters_and_buffers and value is not given[path]:
                parameters_and_buffers[path] = value


def functional_call(
    module: Module,
    parameters_and_buffers: dict[str, Tensor],
    args: Any = None,
    kwargs: dict[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    """`module(*args, **kwargs)`, with the tensors at these paths replaced for that one call.

    With `tie_weights`, tied tensors stay tied. With `strict`, the paths must be exactly its own.
    """
    args = args if isinstance(args, tuple) else () if args is None else (args,)
    with _reparametrize_module(module, parameters_and_buffers, tie_weights, strict):
        return module(*args, **(kwargs or {}))
