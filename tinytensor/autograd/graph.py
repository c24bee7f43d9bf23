"""The tape from outside: its edges, and hooks on what it saves or on several gradients."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tinytensor._cext.blocks import Block
from tinytensor._cext.recording import set_packer
from tinytensor._tensor import Tensor
from tinytensor.autograd._backward import GradientEdge
from tinytensor.autograd._methods import _edge
from tinytensor.autograd._multi_grad import register_multi_grad_hook
from tinytensor.autograd.grad_mode import no_grad
from tinytensor.autograd.tape import Node

__all__ = [
    "GradientEdge", "Node", "disable_saved_tensors_hooks", "get_gradient_edge", "increment_version",
    "register_multi_grad_hook", "save_on_cpu", "saved_tensors_hooks",
]  # fmt: skip


class _Active(threading.local):
    def __init__(self) -> None:
        self.hooks: tuple[saved_tensors_hooks, ...] = ()  # the last one applies
        self.refusal: str | None = None


_active = _Active()
_lock = threading.Lock()
_threads_with_hooks: set[int] = set()  # while there are none, recording never calls `_pack`


def _pack(tensor: Tensor) -> Callable[[], Tensor] | None:
    # A hook would cut the tensor of a nested `func.grad` off from the transforms around that.
    if not _active.hooks or hasattr(tensor, "_innermost"):
        return None
    with no_grad():
        packed = _active.hooks[-1].pack_hook(tensor)
    unpack_hook = _active.hooks[-1].unpack_hook

    def unpack() -> Tensor:
        unpacked = unpack_hook(packed)
        if not isinstance(unpacked, Tensor):
            raise TypeError(f"unpack_hook: must return a tensor, got {type(unpacked).__name__}")
        return unpacked

    return unpack


class saved_tensors_hooks(Block):
    """In this block, the tape keeps `pack_hook(tensor)` in place of each tensor that it saves.

    Backward gets the values from `unpack_hook` of that.
    """

    def __init__(
        self, pack_hook: Callable[[Tensor], Any], unpack_hook: Callable[[Any], Tensor]
    ) -> None:
        self.pack_hook, self.unpack_hook = pack_hook, unpack_hook

    def _save(self) -> tuple[saved_tensors_hooks, ...]:
        return _active.hooks

    def _apply(self) -> None:
        if _active.refusal is not None:
            raise RuntimeError(_active.refusal)
        self._restore((*_active.hooks, self))

    def _restore(self, hooks: tuple[saved_tensors_hooks, ...]) -> None:
        _active.hooks = hooks
        with _lock:
            change = _threads_with_hooks.add if hooks else _threads_with_hooks.discard
            change(threading.get_ident())
            set_packer(_pack if _threads_with_hooks else None)


class save_on_cpu(saved_tensors_hooks):
    """Saved tensors wait on the cpu, and go back to their device for backward.

    `pin_memory` and its `device_type` ask only for speed, and change nothing.
    """

    def __init__(self, pin_memory: bool = False, device_type: str = "cuda") -> None:
        super().__init__(
            lambda tensor: (tensor.device, tensor.detach().cpu()),
            lambda packed: packed[1].to(packed[0]),
        )


@contextlib.contextmanager
def disable_saved_tensors_hooks(error_message: str) -> Iterator[None]:
    """In this block, `saved_tensors_hooks` raises a RuntimeError with this message."""
    if _active.hooks:
        raise RuntimeError(error_message)
    before, _active.refusal = _active.refusal, error_message
    try:
        yield
    finally:
        _active.refusal = before


def get_gradient_edge(tensor: Tensor) -> GradientEdge:
    """Where the gradient of `tensor` goes. The edge keeps the graph alive, but not the values."""
    edge = _edge("get_gradient_edge", tensor)
    return GradientEdge(edge.node, edge.index, edge)


def increment_version(tensor: Tensor | Iterable[Tensor]) -> None:
    """Tell the tape of a write that it could not see, such as one through NumPy."""
    for written in [tensor] if isinstance(tensor, Tensor) else tensor:
        written._count_write()
