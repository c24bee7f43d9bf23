"""Forward mode: beside each tensor, a level keeps the tangent of that tensor.

The tensors themselves are ordinary, so they go to the levels below and onto the tape as always.
A tangent is never written to. A write gives the *root*, the tensor that views were taken from, a
new tangent, and each view notices on its next use and reads its own part of that.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

from tinytensor._cext.dispatch import Fused, Operator, View
from tinytensor._cext.state import thread_state
from tinytensor._tensor import Tensor
from tinytensor.autograd._regions import move_gradient, split_gradient
from tinytensor.autograd.tape import JointNode, OperatorNode, WriteNode
from tinytensor.func._calls import (
    Call,
    eigenvalues,
    is_inexact,
    map_tensors,
    share_memory,
    tensors_in,
    with_full_results,
)
from tinytensor.func._functions import push_through_function
from tinytensor.func._levels import Level, Wrapper, is_foreign, levels
from tinytensor.func._tangent_rules import keeps_no_values, seen_through, tangents_of_result


class _Entry(NamedTuple):
    tangent: Tensor | None
    root: Tensor | None  # None for a tensor that is its own
    seen: Tensor | None  # the tangent that the root had when this one was found
    watcher: Any  # a weak reference, which removes the entry when its tensor dies


class ForwardLevel(Level):
    name = "forward mode"

    def __init__(self) -> None:
        super().__init__()
        self.entries: dict[int, _Entry] = {}
        self.began_in_inference = thread_state().inference

    def _restore(self, below: Any) -> None:
        super()._restore(below)
        if not self.entered:
            self.entries.clear()

    def attach(self, tensor: Tensor, tangent: Tensor | None, root: Tensor | None = None) -> None:
        entries, key = self.entries, id(tensor)
        watcher = weakref.ref(tensor, lambda _: entries.pop(key, None))
        entries[key] = _Entry(tangent, root, self.kept_for(root), watcher)

    def kept_for(self, tensor: Tensor | None) -> Tensor | None:
        entry = self.entries.get(id(tensor))
        return None if entry is None else entry.tangent

    def root_of(self, tensor: Tensor) -> Tensor | None:
        entry = self.entries.get(id(tensor))
        return tensor._base if entry is None else entry.root

    def tangent_of(self, tensor: Any) -> Tensor | None:
        """None stands for zeros. Only the levels below may be active."""
        if not isinstance(tensor, Tensor):
            return None
        entry, root = self.entries.get(id(tensor)), self.root_of(tensor)
        whole = self.kept_for(root)
        if root is not None and whole is not None and (entry is None or entry.seen is not whole):
            self.attach(tensor, seen_through(whole, root._geometry, tensor._geometry), root)
        return self.kept_for(tensor)

    def owns(self, value: Any) -> bool:
        return self.tangent_of(value) is not None

    def make_dual(self, primal: Tensor, tangent: Tensor | None) -> Tensor:
        """A view of `primal` that is a root of its own, with this tangent."""
        with self.beneath():
            dual = primal.view_as(primal)
            if tangent is not None:
                tangent = tangent.to(primal.device, primal.dtype)
        self.attach(dual, tangent)
        return dual

    def find_tangent(self, tensor: Tensor) -> Tensor | None:
        """`tangent_of`, from within the transformed function."""
        if isinstance(tensor, Wrapper) and tensor.level.birth > self.birth:
            raise RuntimeError("unpack_dual: cannot be used inside a transform within the level")
        with self.beneath():
            return self.tangent_of(tensor)

    def decompose(self, operator: Operator, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if operator.name == "set_" and any(map(self.owns, (*args, *kwargs.values()))):
            raise NotImplementedError("set_: does not take a tensor that has a tangent")
        return super().decompose(operator, args, kwargs)

    def interpret(self, call: Call) -> Any:
        if thread_state().inference and not self.began_in_inference:
            return call.run()
        is_view = type(call.primitive) is View
        if not any(map(self.owns, call.tensors)):
            result = call.run()
            if is_view and id(call.values[0]) in self.entries:
                self.attach_all(result, map_tensors(lambda _: None, result), call.values[0])
            return result
        tangents = map_tensors(self.tangent_of, call.values)
        if call.writes:
            return self.write(call, tangents)
        if type(call.primitive) is Fused and self.must_open(call):
            return self.open(call)
        if call.name == "_eigvals":
            return self.inside(eigenvalues, *call.values)
        call = with_full_results(call)
        result = call.run()
        if is_foreign(result):
            raise NotImplementedError(f"{call.name}: forward mode gives no {result._kind} tensors")
        found = tangents_of_result(call, tangents, result)
        self.attach_all(result, found, call.values[0] if is_view else None)
        for output in tensors_in([result])[:1]:
            self.follow_backward(output.grad_fn, call, result)
        return result

    def must_open(self, call: Call) -> bool:
        derivative = call.primitive.derivative
        if not derivative.has_rules or call.name == "_recurrence":
            return True
        return any(self.owns(call.values[place]) for place in derivative.ruleless)

    def attach_all(self, result: Any, tangents: Any, viewed: Tensor | None) -> None:
        root = None if viewed is None else self.root_of(viewed)
        root = viewed if root is None else root
        if isinstance(result, tuple) and tangents is not None:
            for output, tangent in zip(result, tangents, strict=False):
                if is_inexact(output):
                    self.attach(output, tangent, root)
        elif is_inexact(result):
            self.attach(result, tangents, root)

    def write(self, call: Call, tangents: tuple[Any, ...]) -> Any:
        target = call.values[0]
        if call.name.startswith("resize"):
            raise RuntimeError(f"{call.name}: cannot resize a tensor that has a tangent")

        def as_it_is_now(tensor: Tensor) -> Tensor:
            if not share_memory(tensor, target):
                return tensor
            copy = tensor.clone()
            self.attach(copy, self.tangent_of(tensor))
            return copy

        before = call
        if not keeps_no_values(call):
            before = call.with_values(map_tensors(as_it_is_now, call.values))
        whole = target if target._base is None else target._base
        old_node = whole.grad_fn
        call.run()
        if is_inexact(target):
            self.replace(target, tangents_of_result(before, tangents, target))
            if (node := whole.grad_fn) is not old_node:
                node = node.next_functions[1][0] if type(node) is WriteNode else node
                self.follow_backward(node, before, target)
        return target

    def replace(self, target: Tensor, tangent: Tensor | None) -> None:
        """Note that `target` was written to."""
        root = self.root_of(target)
        if tangent is None:
            tangent = target.new_zeros(target.shape)
        if root is not None:
            whole = move_gradient(tangent, target._geometry, root._geometry)
            if (old := self.kept_for(root)) is not None:
                whole = whole + split_gradient(old, root._geometry, target._geometry)[0]
            self.attach(root, whole)
        self.attach(target, tangent, root)

    def rebind(self, operator: Operator, view: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        target = args[0] if args else kwargs.get("input")
        if not self.owns(target):
            return operator(*args, **kwargs)
        assert target is not None
        tangent = self.tangent_of(self.inside(view, *args, **kwargs))
        root = self.root_of(target)
        operator(*args, **kwargs)
        self.attach(target, tangent, root)
        return target

    def follow_backward(self, node: Any, call: Call, result: Any) -> None:
        """The tape saves aliases. Give those their tangents, if it runs while this level does."""
        if type(node) not in (OperatorNode, JointNode) or node.operator != call.name:
            return
        rules = call.primitive.derivative.applied_to(call.values, result)
        for place, (step, rule) in enumerate(zip(node.steps, rules, strict=True)):
            tangents = [self.tangent_of(tensor) for tensor in tensors_in(rule[2])]
            if step is not None and any(tangent is not None for tangent in tangents):
                node.steps[place] = (self.with_tangents(step[0], tangents), step[1])

    def with_tangents(self, rule: Callable[..., Any], tangents: list[Any]) -> Callable[..., Any]:
        def run(grad: Any, *saved: Any, **options: Any) -> Any:
            for tensor, tangent in zip(tensors_in(saved), tangents, strict=True):
                if self.entered:
                    self.attach(tensor, tangent)
            return rule(grad, *saved, **options)

        return run

    def interpret_function(self, function: Any, args: tuple[Any, ...]) -> Any:
        return push_through_function(self, function, args)


def innermost() -> ForwardLevel | None:
    return next((level for level in levels() if isinstance(level, ForwardLevel)), None)
