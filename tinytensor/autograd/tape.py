"""The tape: the nodes that operators leave behind, and the walk back over them.

An operator whose input requires grad makes a *node*. The node holds the operator's gradient rules,
the values that they read, and an *edge* to each input's own node. The result holds an edge to the
new node. References only ever point to older nodes, so dropping a result frees its whole graph.

    loss = (w * x).sum()        loss --> [sum] --> [mul] --> [leaf w]
                                                     x saved

Every node takes a number from one counter. Running the newest of the waiting nodes first
means that all of a node's consumers have run, and its gradient is complete, by the time it runs.
"""

from __future__ import annotations

import itertools
import sys
import threading
import traceback
import warnings
import weakref
from collections.abc import Callable, Sequence
from heapq import heappop, heappush
from typing import Any

from tinytensor._cext.graphs import last_uses, nodes_between
from tinytensor._cext.layout import is_dense
from tinytensor._cext.recording import call_rule, is_unshared, release
from tinytensor._cext.state import thread_state
from tinytensor._cext.tensor import Edge, current_edge, edge_of, install_tape, set_history
from tinytensor._hollow import Hollow
from tinytensor._intercept import observed
from tinytensor._tensor import Tensor
from tinytensor._types import contiguous_format
from tinytensor.autograd._hooks import Hooks, RemovableHandle
from tinytensor.autograd._regions import move_gradient, split_gradient

Gradients = list[Any]  # a Tensor or None for each output of a node

_countdown = itertools.count(0, -1)  # down, so that Python's heap gives the newest first


class Anomalies:
    """The switches of `detect_anomaly`."""

    enabled = False  # each node notes where it was made
    check_nan = True


class Node:
    """One recorded step: turns the gradients of its outputs into those of its inputs."""

    __slots__ = ("__weakref__", "edges", "hooks", "operator", "order", "outputs", "steps")

    def __init__(
        self, operator: str, edges: Sequence[Edge | None], steps: Any = None, outputs: int = 0
    ) -> None:
        self.operator = operator
        self.edges = edges  # None for an input that needs no gradient
        self.steps = steps  # pairs: a rule, and the values that it reads (None once they are freed)
        self.outputs = outputs  # the length of the list of gradients that a rule takes; 0: no list
        self.order = next(_countdown)
        self.hooks = Hooks(traceback.extract_stack()[:-1]) if Anomalies.enabled else None

    def apply(self, grads: Gradients, needed: set[Node] | None) -> Sequence[Tensor | None]:
        """One gradient, or None, for each edge. Only edges to `needed` nodes must get one."""
        raise NotImplementedError

    def release(self) -> None:
        """Let go of the saved tensors."""
        if type(self.steps) is list:
            release(self.steps)

    def is_idle(self, grads: Gradients) -> bool:
        """Whether no gradient at all has arrived, so that there is nothing to compute."""
        return all(grad is None for grad in grads)

    def freed(self) -> RuntimeError:
        return RuntimeError(
            f"backward: cannot go through the graph a second time, because the first pass freed "
            f"what {self.operator} saved; give that pass retain_graph=True"
        )

    def hook_lists(self) -> Hooks:
        if self.hooks is None:
            self.hooks = Hooks()
        return self.hooks

    def name(self) -> str:
        """The name that a printed tensor shows, such as `MulBackward0`."""
        return self.operator.title().replace("_", "") + "Backward0"

    @property
    def next_functions(self) -> tuple[tuple[Node | None, int], ...]:
        """For each input, the node that its gradient goes to and which output of it that is."""
        return tuple((None, 0) if edge is None else (edge.node, edge.index) for edge in self.edges)

    def register_prehook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Call `hook(grad_outputs)` before this node runs. It may return new ones."""
        return RemovableHandle.add(self.hook_lists().before, hook)

    def register_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Call `hook(grad_inputs, grad_outputs)` after this node. It may return new grad_inputs."""
        return RemovableHandle.add(self.hook_lists().after, hook)

    def __repr__(self) -> str:
        return f"<{self.name()} object at {id(self):#x}>"


class OperatorNode(Node):
    """An operator with one rule for each input, so `steps` runs parallel to `edges`."""

    __slots__ = ()

    def apply(self, grads: Gradients, needed: set[Node] | None) -> Sequence[Tensor | None]:
        grad = grads if self.outputs else grads[0]
        results: Gradients = []
        for place, edge in enumerate(self.edges):
            wanted = edge is not None and (needed is None or edge.node in needed)
            results.append(call_rule(self, self.steps[place], grad) if wanted else None)
        return results


class JointNode(Node):
    """An operator with one rule for all of its inputs."""

    __slots__ = ()

    def apply(self, grads: Gradients, needed: set[Node] | None) -> Sequence[Tensor | None]:
        grad = grads if self.outputs else grads[0]
        needs = [e is not None and (needed is None or e.node in needed) for e in self.edges]
        return call_rule(self, self.steps[0], grad, needs)


class ErasedNode(Node):
    """A write whose new values do not depend on the old, such as a fill."""

    __slots__ = ()

    def apply(self, grads: Gradients, needed: set[Node] | None) -> Sequence[Tensor | None]:
        return (grads[0].new_zeros(grads[0].shape),)


class RulelessNode(Node):
    """A call with no rule for a parameter, which `steps` names. Only backward minds that."""

    __slots__ = ()

    def apply(self, grads: Gradients, needed: set[Node] | None) -> Sequence[Tensor | None]:
        raise NotImplementedError(
            f"{self.operator}: has no derivative for {self.steps!r}; detach that argument"
        )


class LeafNode(Node):
    """The end of a path: adds the gradient to a leaf's `.grad`. The leaf owns this node."""

    __slots__ = ("leaf", "lock")

    def __init__(self, leaf: Tensor) -> None:
        super().__init__("accumulate_grad", ())
        self.leaf = weakref.ref(leaf)
        self.lock = threading.Lock()  # passes on several threads may meet here

    @property
    def variable(self) -> Tensor | None:
        """The leaf, while anything else keeps it alive."""
        return self.leaf()

    def name(self) -> str:
        return "AccumulateGrad"

    def apply(self, grads: Gradients, needed: set[Node] | None) -> Sequence[Tensor | None]:
        leaf = self.leaf()
        if leaf is not None and leaf.requires_grad:
            with self.lock:
                accumulate(leaf, grads)
            if self.hooks is not None:
                self.hooks.run_accumulated(leaf)
        return ()


def accumulate(leaf: Tensor, grads: Gradients) -> None:
    """Add `grads[0]` to `leaf.grad`, which has the strides of `leaf` and memory of its own."""
    if leaf.grad is not None:
        if isinstance(leaf.grad, Hollow) and not isinstance(grads[0], Hollow):
            leaf.grad = grads[0] + leaf.grad  # a sparse gradient becomes dense
        elif thread_state().grad_enabled:
            leaf.grad = leaf.grad + grads[0]
        else:
            leaf.grad.add_(grads[0])
    elif isinstance(grads[0], Hollow):
        leaf.grad = grads[0].clone()
    elif not is_dense(leaf):
        leaf.grad = grads[0].clone(memory_format=contiguous_format)
    elif is_unshared(grads, 0) and not grads[0].requires_grad and same_order(grads[0], leaf):
        grads[0]._forget_history()  # nobody else can see it, so it need not be copied
        leaf.grad = grads[0]
    else:
        leaf.grad = grads[0].new_empty_strided(leaf.shape, leaf.stride()).copy_(grads[0])


def same_order(grad: Tensor, leaf: Tensor) -> bool:
    return grad.is_contiguous() if leaf.is_contiguous() else grad.stride() == leaf.stride()


# In-place writes and views.
#
# A write gives its target a new history. If the target is a view, the base has changed too, and
# with it every other view of that base:
#
#     v = base[0]; v.mul_(w)        base --> [write] --> old history of base
#                                               '------> [mul] --> old history of v, and w
#                                   v, and any sibling --> [view] --> base        (on next use)


class WriteNode(Node):
    """A base after a write to one of its views: the region is new, and the rest is as it was."""

    __slots__ = ("base", "region")

    def __init__(self, base: Tensor, view: Tensor, written: Edge) -> None:
        super().__init__("write", (edge_of(base), written))
        self.base, self.region = base._geometry, view._geometry

    def name(self) -> str:
        return "CopySlices"

    def apply(self, grads: Gradients, needed: set[Node] | None) -> Sequence[Tensor | None]:
        return split_gradient(grads[0], self.base, self.region)


class ViewNode(Node):
    """A view, described afresh by where it lies in a base whose history has changed."""

    __slots__ = ("base", "region")

    def __init__(self, base: Tensor, view: Tensor) -> None:
        super().__init__("as_strided", (edge_of(base),))
        self.base, self.region = base._geometry, view._geometry

    def apply(self, grads: Gradients, needed: set[Node] | None) -> Sequence[Tensor | None]:
        return (move_gradient(grads[0], self.region, self.base),)


def check_write(operator: str, target: Tensor) -> None:
    """Refuse, before it happens, a recorded write that the tape could not account for."""
    if not (target.dtype.is_floating_point or target.dtype.is_complex):
        return  # it can have no history
    owner = target if target._base is None else target._base
    if target._base is not None and target._view_limit is not None:
        raise RuntimeError(
            f"{operator}: this view {target._view_limit}, so an in-place write to it cannot be "
            "recorded; clone it first, or write under no_grad"
        )
    if (owner.is_leaf and owner.requires_grad) or (target.is_leaf and target.requires_grad):
        raise RuntimeError(
            f"{operator}: an in-place write to a leaf that requires grad, or to a view of one, "
            "cannot be recorded; write under no_grad, or use the out-of-place form"
        )


def rebase(target: Tensor, written: Edge) -> None:
    """Note that `target` now holds the output that `written` names."""
    base = target._base
    if base is None:
        replace_history(target, written)
    else:
        replace_history(base, Edge(WriteNode(base, target, written), 0, base))
        hooks = None if (old := current_edge(target)) is None else old.node.hooks
        if hooks is not None and hooks.retained:
            replace_history(target, Edge(ViewNode(base, target), 0, target))


def rebuild_view(view: Tensor) -> None:
    """Called when a view is used and its base has a newer history than the view knows of."""
    assert view._base is not None
    if view._view_limit is not None:
        raise RuntimeError(
            f"this view {view._view_limit}, and its base has since been written to in place; "
            "take the view again, or use the out-of-place form"
        )
    replace_history(view, Edge(ViewNode(view._base, view), 0, view))


def replace_history(tensor: Tensor, edge: Edge) -> None:
    """Hooks stay with the old value of a tensor, but `retain_grad` follows it to the new."""
    old = current_edge(tensor)
    if old is not None and old.node.hooks is not None and old.index in old.node.hooks.retained:
        edge.node.hook_lists().retained[edge.index] = old.node.hooks.retained.pop(old.index)
    set_history(tensor, edge)


# The backward pass.


def conform(grad: Tensor, edge: Edge) -> Tensor:
    """Undo what the forward call did to an input by itself: broadcasting, promotion, moving."""
    if grad.shape != edge.shape:
        grad = grad.sum_to_size(edge.shape)
    if grad.dtype.is_complex and not edge.dtype.is_complex:
        grad = grad.real
    return grad if edge.fits(grad) else grad.to(edge.backend.device, edge.dtype)


def adds_in_place(grad: Tensor) -> bool:
    """Whether `grad` may be added into a sum that nobody else sees. A batched one would not fit."""
    return not thread_state().grad_enabled and not isinstance(grad, Hollow)


class BackwardPass:
    """One walk from some roots back to the leaves, or only as far as some `targets`.

    With `capture`, the gradients of the targets are returned and no `.grad` changes.
    """

    def __init__(
        self, roots: Sequence[Edge], targets: Sequence[Edge], capture: bool, retain_graph: bool
    ) -> None:
        self.roots, self.retain_graph = roots, retain_graph
        self.heap: list[tuple[int, int, Node]] = []  # turn, then number to break a tie
        self.waiting: dict[Node, Gradients] = {}
        self.last_uses: dict[Node, int] | None = None
        self.needed: set[Node] | None = None
        self.to_run: set[Node] | None = None
        self.captured: dict[Node, Gradients | None] = {}
        if targets:
            self.needed, self.to_run = nodes_between(roots, targets)
            if capture:
                self.captured = dict.fromkeys(edge.node for edge in targets)
            else:
                self.to_run.update(e.node for e in targets if isinstance(e.node, LeafNode))

    def run(self, seeds: Sequence[Tensor], create_graph: bool) -> None:
        state = thread_state()
        step = self.step if state.handlers is None else observed(self.step)  # by a profiler
        before, state.grad_enabled = state.grad_enabled, create_graph
        try:
            self.send(self.roots, seeds)
            while self.heap:
                step(heappop(self.heap)[2])
        finally:
            state.grad_enabled = before

    def step(self, node: Node) -> None:
        """Run one node, whose gradients are complete, and pass the results on."""
        grads, hooks = self.waiting.pop(node), node.hooks
        if hooks is not None:
            hooks.run_on_tensors(grads)
        if self.to_run is not None:
            if node in self.captured:
                self.captured[node] = grads
            if node not in self.to_run:
                return
        if hooks is None and grads[0] is not None and not Anomalies.enabled:
            results = node.apply(grads, self.needed)
        else:
            results = self.apply_with_care(node, hooks or Hooks(), grads)
        if not self.retain_graph:
            node.release()
        self.send(node.edges, results)

    def apply_with_care(self, node: Node, hooks: Hooks, grads: Gradients) -> Sequence[Any]:
        """`node.apply`, with its hooks and anomaly detection around it."""
        if hooks.before:
            grads = hooks.run_before(grads)
        if node.is_idle(grads):
            return [None] * len(node.edges)
        try:
            results = node.apply(grads, self.needed)
            check_nan = Anomalies.enabled and Anomalies.check_nan
            for place, grad in enumerate(results if check_nan else ()):
                if grad is not None and getattr(grad, "_innermost", grad).isnan().any():
                    raise RuntimeError(f"backward: {node.name()} gave nan for its input {place}")
        except Exception:
            if hooks.trace is not None:
                where = "".join(traceback.format_list(hooks.trace))
                message = f"backward failed in {node.name()}, which was recorded at:\n{where}"
                warnings.warn(message, stacklevel=2)
            raise
        if hooks.after:  # such a hook sees each gradient as its input will get it
            pairs = zip(results, node.edges, strict=True)
            fitted = [None if g is None or e is None else conform(g, e) for g, e in pairs]
            return hooks.run_after(fitted, grads)
        return results

    def send(self, edges: Sequence[Edge | None], grads: Sequence[Tensor | None]) -> None:
        """Add each gradient to what is waiting at the end of its edge."""
        needed, waiting = self.needed, self.waiting
        for place, edge in enumerate(edges):
            if edge is None:
                continue
            node, index, grad = edge.node, edge.index, grads[place]
            if needed is not None and node not in needed:
                continue
            totals = waiting.get(node)
            if totals is None:
                totals = waiting[node] = [None] * (node.outputs or 1)
                turn = self.turn_of_leaf(node) if type(node) is LeafNode else node.order
                heappush(self.heap, (turn, node.order, node))
            if grad is None:
                continue
            if not edge.fits(grad):
                grad = conform(grad, edge)
            if totals[index] is None:
                totals[index] = grad
            elif is_unshared(totals, index) and adds_in_place(grad):
                totals[index].add_(grad)
            else:
                totals[index] = totals[index] + grad

    def turn_of_leaf(self, node: LeafNode) -> int:
        """A leaf's node outlives many graphs, so by its own number it would run at the very end.

        A hook would notice that, and so would memory while a new gradient waits beside the old.
        Such a leaf takes its turn straight after its last consumer, which costs one search.
        """
        leaf = node.leaf()
        if node.hooks is None and (self.captured or leaf is None or leaf.grad is None):
            return node.order
        if self.last_uses is None:
            self.last_uses = last_uses(self.roots)
        return self.last_uses.get(node, node.order)


install_tape(sys.modules[__name__])
