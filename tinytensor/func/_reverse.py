"""Reverse mode as a transform.

Outside every other transform it simply uses the plain tape. Inside one, the function gets `Tracked`
tensors, which have a tape of their own: the same nodes and rules, with edges only among
themselves. Its backward pass runs after the level has ended, so the rules' operators go to the
levels below, which batch or differentiate them as they would any others.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tinytensor._cext.dispatch import Fused, Operator, View
from tinytensor._cext.state import thread_state
from tinytensor._cext.tensor import TensorBase, alias, edge_of, hollow_over, set_history
from tinytensor._tensor import Tensor
from tinytensor.autograd._backward import run_pass
from tinytensor.autograd.grad_mode import enable_grad, inference_mode
from tinytensor.autograd.tape import BackwardPass, LeafNode, Node, check_write
from tinytensor.func._calls import Call, eigenvalues, map_tensors, share_memory, with_full_results
from tinytensor.func._functions import record_function
from tinytensor.func._levels import Level, Wrapper, covering, is_foreign, levels, live
from tinytensor.operators._tables import FUNCTIONS
from tinytensor.utils._pytree import tree_map_only


class Tracked(Wrapper):
    """A tensor on the tape of one `ReverseLevel`. Once that has ended, it stands for its value."""

    _kind, _priority = "tracked", 100
    untyped_storage, data_ptr = TensorBase.untyped_storage, TensorBase.data_ptr

    def _left_behind(self, caller: str) -> Tensor:
        return self.value

    def __repr__(self, *, tensor_contents: Any = None) -> str:
        with self.level.beneath():
            return repr(self.value)


def _from_value(name: str) -> Any:
    def method(self: Tracked, *args: Any, **kwargs: Any) -> Any:
        is_recorded = self.level.entered and self.requires_grad and thread_state().grad_enabled
        if is_recorded and not kwargs.get("force"):
            raise RuntimeError(f"{name}: this tensor requires grad; call detach() first")
        with self.level.beneath():
            return getattr(self.value, name)(*args, **kwargs)

    return method


for _name in ("numpy", "__array__", "__dlpack__", "__deepcopy__", "__reduce__"):
    setattr(Tracked, _name, _from_value(_name))


def is_on_a_tape(tensor: Any) -> bool:
    """Whether `tensor` requires grad at any level."""
    while not tensor.requires_grad and isinstance(tensor, Wrapper):
        tensor = tensor.value
    return tensor.requires_grad


class ReverseLevel(Level):
    """Wraps every new tensor, since a value that requires grad may be written into it later."""

    name = "grad"

    def __init__(self) -> None:
        super().__init__()
        self.records_below = thread_state().grad_enabled  # `no_grad` outside concerns only those

    def wrap(self, value: Tensor) -> Any:
        if is_foreign(value):
            return value
        tensor = hollow_over(Tracked, value, 0)
        tensor.level, tensor.value = self, value
        return tensor

    def lift(self, tensor: Tensor) -> Any:
        """As this level's tape must see `tensor`: any other level's is a constant."""
        return tensor if self.owns(tensor) else self.wrap(tensor)

    def unwrap(self, tensor: Any) -> Tensor:
        return tensor.value if type(tensor) is Tracked and tensor.level is self else tensor

    def needs_grad(self, tensors: Sequence[Any]) -> bool:
        return thread_state().grad_enabled and any(
            type(tensor) is Tracked and tensor.level is self and tensor.requires_grad
            for tensor in tensors
        )

    def below(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Call `function` in the grad mode that holds for the levels below."""
        state = thread_state()
        before = state.grad_enabled
        try:
            state.grad_enabled = before and self.records_below
            return function(*args, **kwargs)
        finally:
            state.grad_enabled = before

    def interpret(self, call: Call) -> Any:
        recording = self.needs_grad(call.tensors)
        if call.writes:
            return self.write(call, recording)
        kind, derivative = type(call.primitive), call.primitive.derivative
        if kind is Fused and self.must_open(call, recording):
            return self.open(call)
        if call.name == "_eigvals":
            return self.inside(eigenvalues, *call.values)
        if call.arguments.get("requires_grad"):
            return self.wrap(call.run(self.unwrap, requires_grad=False)).requires_grad_()
        call = with_full_results(call)
        result = self.below(call.run, self.unwrap)
        if kind is View and not self.owns(call.values[0]):
            return result
        wrapped = map_tensors(self.wrap, result)
        if recording and is_foreign(result) and derivative.has_rules:
            raise NotImplementedError(f"{call.name}: grad does not take {result._kind} tensors")
        if recording or kind is View:
            call.primitive.account_for(map_tensors(self.lift, call.values), wrapped, recording)
        return wrapped

    def must_open(self, call: Call, recording: bool) -> bool:
        """Whether a fused operator has no rule that suits, so that its composite must serve."""
        derivative = call.primitive.derivative
        if not derivative.has_rules:
            return recording
        if call.name == "_recurrence":  # its rule runs a tape of its own
            return True
        unruled = (call.values[place] for place in derivative.ruleless)
        return any(isinstance(value, Tensor) and is_on_a_tape(value) for value in unruled)

    def write(self, call: Call, recording: bool) -> Any:
        target, name = call.values[0], call.operator.name
        if not self.owns(target):
            if recording:
                raise RuntimeError(
                    f"{name}: writes a value that requires grad to a tensor that was made outside "
                    "the transformed function; clone that tensor first"
                )
            self.below(call.run, self.unwrap)
            return target
        if recording or (target._base is not None and self.needs_grad([target._base])):
            check_write(name, target)
        before = self.snapshot(call) if recording else ()
        self.below(call.run, self.unwrap)
        if target.shape != target.value.shape:  # it was resized
            target._become(self.wrap(target.value))
        if recording:
            call.primitive.derivative.record_write(before, target)
        return target

    def snapshot(self, call: Call) -> tuple[Any, ...]:
        """The arguments as they are before a write, copied if a rule will read them."""
        values = map_tensors(self.lift, call.values)
        before = list(values)
        for place, old in enumerate(values):
            if isinstance(old, Tracked) and share_memory(old, values[0]):
                is_read = call.primitive.derivative.reads_argument(values, place)
                before[place] = self.wrap(self.below(old.value.clone)) if is_read else alias(old)
                if (edge := edge_of(old)) is not None:
                    set_history(before[place], edge)
        return tuple(before)

    def interpret_foreign(self, operator: Operator, args: Any, kwargs: dict[str, Any]) -> Any:
        call = Call(operator, operator.bind(*args, **kwargs))
        if self.needs_grad(call.tensors):
            return super().interpret_foreign(operator, args, kwargs)
        return self.below(call.run, self.unwrap)

    def interpret_function(self, function: Any, args: tuple[Any, ...]) -> Any:
        return record_function(self, function, args)


class Recording:
    """One run of a function on the tape, and the backward passes over it.

    Pass each input through `watch`, `run` the function, and pass what it returns through `release`.
    """

    def __init__(self) -> None:
        self.level = ReverseLevel() if any(levels()) else None
        self.outer_tape_is_on = thread_state().grad_enabled and not thread_state().inference
        self.start = Node("start", ()).order
        self.inputs: list[Tensor] = []
        self.targets: list[Any] = []

    def show(self, tensor: Tensor) -> Tensor:
        """An argument that is not differentiated, as the function should get it."""
        tensor = live(tensor)
        if TensorBase.is_inference(tensor):  # the tape could not save it
            with inference_mode(False):
                tensor = tensor.clone()
        return tensor if self.level is None else self.level.wrap(tensor)

    def show_all(self, tree: Any) -> Any:
        """`show` for nested arguments, which stay the same objects where that changes nothing."""
        if self.level is None and not thread_state().inference:
            return tree
        return tree_map_only(Tensor, self.show, tree)

    def watch(self, tensor: Tensor) -> Tensor:
        """A stand-in with a node of its own, so that other uses of `tensor` do not count."""
        shown = self.show(tensor)
        if self.level is None:
            is_linked = self.outer_tape_is_on and shown.requires_grad
            shown = shown.view_as(shown) if is_linked else shown.detach()
        self.inputs.append(shown.requires_grad_())
        self.targets.append(edge_of(shown))
        return shown

    def run(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        with inference_mode(False), enable_grad():
            if self.level is None:
                return function(*args, **kwargs)
            with self.level:
                return function(*args, **kwargs)

    def release(self, tensor: Tensor) -> Tensor:
        """A result as the caller should get it: without this recording's history."""
        if self.level is not None:
            return live(tensor)
        if not tensor.requires_grad or self.reaches_outside([edge_of(tensor)]):
            return tensor
        return tensor.detach()

    def reaches_outside(self, roots: Sequence[Any]) -> bool:
        """Whether the plain tape leads from `roots` to anything that the caller could ask about."""
        if not self.outer_tape_is_on:
            return False
        seen = {edge.node for edge in self.targets if type(edge.node) is LeafNode}
        waiting = [edge.node for edge in roots]
        while waiting:
            node = waiting.pop()
            if node not in seen:
                if node.order > self.start or type(node) is LeafNode:  # older, or not ours
                    return True
                seen.add(node)
                waiting += [edge.node for edge in node.edges if edge is not None]
        return False

    def roots(self, outputs: Sequence[Tensor]) -> list[Any]:
        """The edge of each output, or None if it does not depend on the inputs."""
        return [edge_of(y) if self.level is None or self.level.owns(y) else None for y in outputs]

    def pull(
        self,
        outputs: Sequence[Tensor],
        cotangents: Sequence[Tensor],
        retain_graph: bool = True,
        create_graph: bool | None = None,
    ) -> list[Tensor]:
        """The gradient of each input. The levels that are active now see the rules' operators."""
        triples = zip(self.roots(outputs), outputs, cotangents, strict=True)
        # Rules write into `grad.new_zeros(...)`, so a gradient must be batched if its tensor is.
        live = [(root, covering(seed, [y])) for root, y, seed in triples if root is not None]
        roots, seeds = [root for root, _ in live], [seed for _, seed in live]
        if create_graph is None:
            create_graph = thread_state().grad_enabled
        if create_graph and self.level is None:
            create_graph = any(map(is_on_a_tape, seeds)) or self.reaches_outside(roots)
        retain_graph = retain_graph or (self.level is None and create_graph)
        walk = BackwardPass(roots, self.targets, True, retain_graph)
        if roots and self.targets:
            run_pass(walk, seeds, create_graph)
        found: list[Any] = [
            (grads := walk.captured[e.node]) and grads[e.index] for e in self.targets
        ]
        return [
            FUNCTIONS["zeros_like"](input) if grad is None else grad
            for input, grad in zip(self.inputs, found, strict=True)
        ]
