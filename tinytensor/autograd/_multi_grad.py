"""One hook on the gradients of several tensors."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.autograd._backward import _running
from tinytensor.autograd._hooks import RemovableHandle
from tinytensor.autograd._methods import _edge
from tinytensor.autograd.tape import BackwardPass


class _Collector:
    """Gathers the gradients of one pass. At the latest, the end of that pass calls it."""

    def __init__(self, hook: Callable[..., Any], count: int, awaited: int) -> None:
        self.hook, self.awaited = hook, awaited
        self.grads: list[Tensor | None] = [None] * count

    def add(self, place: int, grad: Tensor) -> None:
        if self.grads:
            self.grads[place] = grad
            self.awaited -= 1
            if not self.awaited:
                self()

    def __call__(self) -> None:
        grads, self.grads = self.grads, []
        if grads:
            self.hook(grads)


class _Handles(RemovableHandle):
    def __init__(self, handles: tuple[RemovableHandle, ...]) -> None:
        self.handles = handles

    def remove(self) -> None:
        for handle in self.handles:
            handle.remove()


def _count_reached(walk: BackwardPass, watched: list[tuple[int, int]]) -> int:
    """How many of these pairs, each a node's `order` and an output, the pass has an edge to."""
    reached: set[tuple[int, int]] = set()
    oldest, edges, seen = max(watched)[0], list(walk.roots), set()
    while edges:
        node = (edge := edges.pop()).node
        if node.order <= oldest and (walk.needed is None or node in walk.needed):
            reached.add((node.order, edge.index))
            if node not in seen:
                seen.add(node)
                edges += filter(None, node.edges)
    return sum(each in reached for each in watched)


def register_multi_grad_hook(
    tensors: Sequence[Tensor], fn: Callable[..., Any], *, mode: str = "all"
) -> RemovableHandle:
    """In each backward pass, call `fn(grads)` once the gradients of all of `tensors` are known.

    One that the pass does not reach is None. With `mode="any"`, `fn` gets only the first gradient
    to arrive. `fn` must not change what it is given.
    """
    if mode not in ("all", "any"):
        raise ValueError(f"register_multi_grad_hook: 'mode' must be 'all' or 'any', got {mode!r}")
    tensors = tuple(tensors)
    # The nodes hold the hooks, so those name them by number, or the graph would be a cycle.
    edges = [_edge("register_multi_grad_hook", tensor) for tensor in tensors]
    watched = [(edge.node.order, edge.index) for edge in edges]
    key = object()

    def first(grads: list[Tensor | None]) -> None:
        fn(next(grad for grad in grads if grad is not None))

    def arrive(place: int, grad: Tensor) -> None:
        walk, collectors = _running.innermost
        if key not in collectors:
            awaited = 1 if mode == "any" else _count_reached(walk, watched)
            collectors[key] = _Collector(first if mode == "any" else fn, len(watched), awaited)
        collectors[key].add(place, grad)

    return _Handles(
        tuple(x.register_hook(functools.partial(arrive, n)) for n, x in enumerate(tensors))
    )
