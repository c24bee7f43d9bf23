"""The methods of Tensor that concern the tape."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

from tinytensor._cext.tensor import Edge, current_edge, edge_of
from tinytensor._tensor import Tensor
from tinytensor.autograd import _backward
from tinytensor.autograd._hooks import RemovableHandle


def _edge(caller: str, tensor: Tensor) -> Edge:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"{caller}: expected a tensor, got {type(tensor).__name__}")
    edge = edge_of(tensor)
    if edge is None:
        raise RuntimeError(f"{caller}: this tensor does not require grad")
    return edge


def backward(
    self: Tensor,
    gradient: Tensor | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: _backward.Tensors | None = None,
) -> None:
    """Add the gradient of this tensor to the `.grad` of the leaves; see `autograd.backward`."""
    _backward.backward(self, gradient, retain_graph, create_graph, inputs=inputs)


def retain_grad(self: Tensor) -> None:
    """Have `backward` fill in `.grad` here too, although this tensor is not a leaf."""
    edge = _edge("retain_grad", self)
    if not self.is_leaf:
        edge.node.hook_lists().retained[edge.index] = weakref.ref(self)


def retains_grad(self: Tensor) -> bool:
    """Whether `retain_grad` was called on this tensor, and it is not a leaf."""
    edge = current_edge(self)
    return (
        edge is not None and edge.node.hooks is not None and edge.index in edge.node.hooks.retained
    )


def register_hook(self: Tensor, hook: Callable[[Tensor], Any]) -> RemovableHandle:
    """Call `hook(grad)` with each gradient of this tensor. It may return one to use instead."""
    edge = _edge("register_hook", self)
    return RemovableHandle.add(edge.node.hook_lists().on_tensors, (edge.index, hook))


def register_post_accumulate_grad_hook(
    self: Tensor, hook: Callable[[Tensor], None]
) -> RemovableHandle:
    """Call `hook(leaf)` each time that `backward` has updated the `.grad` of this leaf."""
    edge = _edge("register_post_accumulate_grad_hook", self)
    if not self.is_leaf:
        raise RuntimeError("register_post_accumulate_grad_hook: only a leaf accumulates gradients")
    return RemovableHandle.add(edge.node.hook_lists().accumulated, hook)


for _method in (backward, retain_grad, register_hook, register_post_accumulate_grad_hook):
    setattr(Tensor, _method.__name__, _method)
for _getter in (retains_grad,):
    setattr(Tensor, _getter.__name__, property(_getter))
