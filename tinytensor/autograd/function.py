"""`Function`: an operator whose forward and backward the user writes.

The user's `ctx` is an object of its own, apart from the node on the tape, so that whatever names
they store on it cannot disturb the engine. The node holds the `ctx`, and never the reverse.
"""

from __future__ import annotations

import functools
import inspect
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from tinytensor._cext.recording import Saved
from tinytensor._cext.state import thread_state
from tinytensor._cext.tensor import Edge, alias, describe, edge_of, set_history
from tinytensor._tensor import Tensor
from tinytensor.autograd.grad_mode import no_grad
from tinytensor.autograd.tape import ErasedNode, Gradients, Node, check_write, rebase

__all__ = ["Function", "FunctionCtx", "once_differentiable"]

_FROM_FUNCTION = "was returned by a custom Function, whose backward it must not bypass"


def _tensors(caller: str, values: tuple[Any, ...], none_allowed: bool = False) -> tuple[Any, ...]:
    for place, value in enumerate(values):
        if not isinstance(value, Tensor) and not (none_allowed and value is None):
            raise TypeError(f"{caller}: item {place} is a {type(value).__name__}, not a tensor")
    return values


def _among(value: object, candidates: Sequence[object]) -> bool:
    return any(value is candidate for candidate in candidates)


def _can_have_gradient(value: object) -> bool:
    return isinstance(value, Tensor) and (value.dtype.is_floating_point or value.dtype.is_complex)


class FunctionCtx:
    """What the forward of a `Function` leaves for its backward. Any attribute may be set on it."""

    _reaches_every_leaf = True  # false in a pass that wants only some gradients, as `grad` does
    _lent: tuple[Any, ...] | None = None  # what a transform shows as `saved_tensors` for a while

    def __init__(self, needs_input_grad: tuple[bool, ...] = ()) -> None:
        self.needs_input_grad = needs_input_grad
        self.materialize_grads = True
        self.to_save: tuple[Tensor | None, ...] = ()
        self.saved_for_forward: tuple[Tensor | None, ...] = ()
        self.dirty_tensors: tuple[Tensor, ...] = ()
        self.non_differentiable: tuple[Tensor, ...] = ()
        self.__node: Callable[[], FunctionNode | None] = lambda: None

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keep tensors for `saved_tensors`, which refuses any that has been modified since."""
        self.to_save = _tensors("save_for_backward", tensors, none_allowed=True)

    def save_for_forward(self, *tensors: Tensor | None) -> None:
        """Keep tensors that `jvp` will find in `saved_tensors`."""
        self.saved_for_forward = _tensors("save_for_forward", tensors, none_allowed=True)

    def mark_dirty(self, *args: Tensor) -> None:
        """Name the inputs that forward has written to. It must return each of them."""
        self.dirty_tensors = _tensors("mark_dirty", args)

    def mark_non_differentiable(self, *args: Tensor) -> None:
        """Name the outputs that have no gradient. Backward still takes an argument for each."""
        self.non_differentiable = _tensors("mark_non_differentiable", args)

    def set_materialize_grads(self, value: bool) -> None:
        """Choose what backward gets for an unused output: zeros, as it does by default, or None."""
        if not isinstance(value, bool):
            raise TypeError(f"set_materialize_grads: expected True or False, got {value!r}")
        self.materialize_grads = value

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        """What forward gave to `save_for_backward`."""
        if self._lent is not None:
            return self._lent
        node = self.__node()
        return () if node is None else node.unpack()

    def _attach(self, node: FunctionNode) -> None:
        """From here on the node keeps the tensors: outputs held here would make a cycle."""
        self.__node = weakref.ref(node)
        self.to_save = self.saved_for_forward = self.dirty_tensors = self.non_differentiable = ()


class _Form(NamedTuple):
    """Enough of an output to make zeros like it."""

    model: Tensor  # empty, with the output's dtype and device
    shape: tuple[int, ...]


def _twin(grad: Tensor) -> Tensor:
    """Another object with the same value. A transform must see it made, to carry a tangent over."""
    if grad.requires_grad:
        return grad.clone()
    return alias(grad) if _transform() is None else grad.view_as(grad)


def _transform() -> Any:
    """The innermost function transform that this thread is in, if any."""
    stack = thread_state().handlers
    while stack is not None and not hasattr(stack[0], "apply_function"):
        stack = stack[1]
    return None if stack is None else stack[0]


class FunctionNode(Node):
    """One call of a `Function`. Attributes that it lacks are looked up on the `ctx`."""

    __slots__ = ("ctx", "forms", "function", "is_tensor", "saved")

    def __init__(
        self,
        function: type[Function],
        ctx: FunctionCtx,
        edges: list[Edge | None],
        args: tuple[Any, ...],
        outputs: tuple[Any, ...],
    ) -> None:
        super().__init__(function.__name__, edges, None, len(outputs))
        self.function, self.ctx = function, ctx
        self.is_tensor = [isinstance(arg, Tensor) for arg in args]
        self.forms = [
            _Form(out.new_empty(0), out.shape) if isinstance(out, Tensor) else None
            for out in outputs
        ]
        # With each tensor, which output of this node it is. None once backward has freed them.
        self.saved: list[tuple[Saved | None, int | None]] | None = []

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "ctx"), name)

    def name(self) -> str:
        return self.operator + "Backward"

    def save(self, tensors: Sequence[Tensor | None], outputs: dict[int, int]) -> None:
        """`outputs` gives the place of each tensor, by id, that has this node for its history."""
        self.saved = []
        for place, tensor in enumerate(tensors):
            output = outputs.get(id(tensor))
            if tensor is not None and output is not None:
                tensor = alias(tensor)  # the output itself holds this node
            self.saved.append(
                (None if tensor is None else Saved(tensor, f"tensor {place}"), output)
            )

    def unpack(self) -> tuple[Tensor | None, ...]:
        if self.saved is None:
            raise self.freed()
        tensors = []
        for saved, output in self.saved:
            tensor = None if saved is None else saved.unpack(self)
            if tensor is not None and output is not None:
                tensor = alias(tensor)
                set_history(tensor, Edge(self, output, tensor))
            tensors.append(tensor)
        return tuple(tensors)

    def release(self) -> None:
        if self.saved:
            self.saved = None

    def is_idle(self, grads: Gradients) -> bool:
        return False  # backward may have side effects, or make a gradient out of zeros

    def apply(self, grads: Gradients, needed: set[Node] | None) -> Sequence[Tensor | None]:
        if self.ctx.materialize_grads:
            grads = [
                form.model.new_zeros(form.shape) if grad is None and form is not None else grad
                for grad, form in zip(grads, self.forms, strict=True)
            ]
        # Other nodes may be waiting with the same tensors, and must not see `squeeze_` or the like.
        grads = [None if grad is None else _twin(grad) for grad in grads]
        self.ctx._reaches_every_leaf = needed is None
        returned = self.function.backward(self.ctx, *grads)
        results = returned if isinstance(returned, tuple) else (returned,)
        count = len(self.edges)
        if len(results) < count or any(extra is not None for extra in results[count:]):
            raise RuntimeError(
                f"{self.operator}.backward: must return one gradient, or None, for each of "
                f"{count} arguments of forward, and returned {len(results)}"
            )
        for place, grad in enumerate(results[:count]):
            if grad is not None:
                self.check_gradient(place, grad)
        return results[:count]

    def check_gradient(self, place: int, grad: object) -> None:
        start, edge = f"{self.operator}.backward: gradient {place}", self.edges[place]
        if not self.is_tensor[place]:
            raise RuntimeError(f"{start} must be None, since that argument was not a tensor")
        if not isinstance(grad, Tensor):
            raise RuntimeError(f"{start} must be a tensor or None, got {type(grad).__name__}")
        if edge is None or edge.fits(grad):
            return
        sizes = zip(reversed(edge.shape), reversed(grad.shape), strict=False)
        if (
            grad.ndim < len(edge.shape)
            or any(own not in (1, given) for own, given in sizes)
            or (grad.dtype.is_complex and not edge.dtype.is_complex)
            or (grad._backend is not edge.backend and grad.ndim > 0)
        ):
            raise RuntimeError(
                f"{start} is {describe(grad)}, which does not suit a {edge.dtype._name} argument "
                f"of shape {edge.shape} on {edge.backend.device}"
            )


class Function:
    """Subclass this, write the static methods `forward` and `backward`, and call `apply`.

    Either `forward(ctx, *args)` fills in the context itself, or `forward(*args)` only computes and
    `setup_context(ctx, args, output)` fills it in. `backward(ctx, *grads)` takes a gradient for
    each output and returns one for each argument.

    Forward mode needs `jvp` too. `vmap` needs `setup_context`, and either the method `vmap` or
    `generate_vmap_rule = True`, which says that all the methods are written in operators alone.
    """

    generate_vmap_rule = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "vjp" in vars(cls) and "backward" in vars(cls):
            raise RuntimeError(f"{cls.__name__}: 'vjp' is another name for 'backward'; define one")
        if "vjp" in vars(cls):
            cls.backward = vars(cls)["vjp"]  # type: ignore[method-assign]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise RuntimeError(f"{type(self).__name__}: call {type(self).__name__}.apply(...) instead")

    @staticmethod
    def forward(*args: Any, **kwargs: Any) -> Any:
        """Compute the output, or a tuple of outputs. Nothing in here is recorded."""
        raise NotImplementedError("Function: a subclass must define 'forward'")

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> Any:
        """Save what backward needs. A subclass that defines this has no `ctx` in `forward`."""
        raise NotImplementedError("Function: this subclass does not define 'setup_context'")

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        """Turn the gradients of the outputs into those of the arguments."""
        raise NotImplementedError("Function: a subclass needs 'backward' to be differentiated")

    @staticmethod
    def jvp(ctx: Any, *grad_inputs: Any) -> Any:
        """Turn the tangents of the arguments into those of the outputs."""
        raise NotImplementedError("Function: a subclass needs 'jvp' for forward mode")

    @staticmethod
    def vmap(info: Any, in_dims: tuple[Any, ...], *args: Any) -> Any:
        """Compute a whole batch, and return `(output, out_dims)`.

        `in_dims` has each argument's batch dimension or None; `info` has `batch_size` and
        `randomness`.
        """
        raise NotImplementedError("Function: this subclass does not define 'vmap'")

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        """Run `forward`, and put the call on the tape as one node."""
        takes_ctx = cls.setup_context is Function.setup_context
        if kwargs or not takes_ctx:
            args = _by_position(cls, takes_ctx, args, kwargs)
        if thread_state().handlers is not None and (transform := _transform()) is not None:
            return transform.apply_function(cls, args)
        return cls._apply_here(takes_ctx, args)

    @classmethod
    def _apply_here(cls, takes_ctx: bool, args: tuple[Any, ...]) -> Any:
        ctx = FunctionCtx(tuple([isinstance(arg, Tensor) and arg.requires_grad for arg in args]))
        state = thread_state()
        recording = state.grad_enabled and not state.inference and any(ctx.needs_input_grad)
        edges = [edge_of(arg) if recording and isinstance(arg, Tensor) else None for arg in args]

        before, state.grad_enabled = state.grad_enabled, False
        try:
            returned = cls.forward(ctx, *args) if takes_ctx else cls.forward(*args)
            if not takes_ctx:
                cls.setup_context(ctx, args, returned)
            outputs = returned if isinstance(returned, tuple) else (returned,)
            _count_writes(cls.__name__, ctx.dirty_tensors, outputs)
            results: list[Any] = []
            for output in outputs:
                results.append(_own(output, (*args, *results), ctx.dirty_tensors))
        finally:
            state.grad_enabled = before

        if recording and outputs:
            _record(FunctionNode(cls, ctx, edges, args, outputs), outputs, results)
        return tuple(results) if isinstance(returned, tuple) else results[0]


@functools.lru_cache(maxsize=256)
def _signature(forward: Callable[..., Any]) -> inspect.Signature:
    return inspect.signature(forward)


def _by_position(
    function: type[Function], takes_ctx: bool, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Any, ...]:
    """All of forward's arguments in order, since backward returns their gradients in order."""
    bound = _signature(function.forward).bind(*[None] * takes_ctx, *args, **kwargs)
    if bound.kwargs or not takes_ctx:
        bound.apply_defaults()
    if bound.kwargs:
        raise TypeError(f"{function.__name__}.apply: forward must take every argument by position")
    return bound.args[takes_ctx:]


def _count_writes(name: str, dirty: Sequence[Tensor], outputs: tuple[Any, ...]) -> None:
    """Forward may have written through NumPy, which the version counter does not see."""
    for tensor in dirty:
        tensor._count_write()
        if not _among(tensor, outputs):
            raise RuntimeError(f"{name}: forward must return each tensor that it marks as dirty")


def _own(output: Any, taken: tuple[Any, ...], dirty: Sequence[Tensor]) -> Any:
    """A tensor that can take a new history without changing that of anything the caller holds."""
    if not isinstance(output, Tensor) or _among(output, dirty):
        return output
    if _among(output, taken):
        return output.view_as(output)
    return output.detach() if output.requires_grad else output


def _record(node: FunctionNode, outputs: tuple[Any, ...], results: list[Any]) -> None:
    """Make `node` the history of `results`, which stand for what forward gave as `outputs`."""
    ctx, places = node.ctx, {}
    for place, (output, result) in enumerate(zip(outputs, results, strict=True)):
        if not _can_have_gradient(result):
            continue
        is_dirty = _among(result, ctx.dirty_tensors)
        if is_dirty:
            check_write(node.operator, result)
        if _among(output, ctx.non_differentiable):
            if is_dirty and result.requires_grad:
                erased = ErasedNode(node.operator, (edge_of(result),))
                rebase(result, Edge(erased, 0, result))
            continue
        places[id(result)] = place
        if is_dirty:
            rebase(result, Edge(node, place, result))
        else:
            set_history(result, Edge(node, place, result))
            if result._base is not None:
                result._view_limit = _FROM_FUNCTION
    node.save(ctx.to_save, places)
    ctx._attach(node)


class _NoSecondGradient(Function):
    """Passes on the first `count` tensors, and ties them to the rest with a node that raises."""

    generate_vmap_rule = True

    @staticmethod
    def forward(count: int, *tensors: Any) -> tuple[Any, ...]:
        return tuple(t.detach() if isinstance(t, Tensor) else t for t in tensors[:count])

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        raise RuntimeError(
            "backward: cannot differentiate twice what is marked once_differentiable"
        )


def once_differentiable(fn: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a `backward` that the tape cannot follow, so that differentiating it again raises."""

    @functools.wraps(fn)
    def backward(ctx: FunctionCtx, *grads: Any) -> Any:
        with no_grad():
            returned = fn(ctx, *grads)
        if not thread_state().grad_enabled:
            return returned
        results = returned if isinstance(returned, tuple) else (returned,)
        return _NoSecondGradient.apply(len(results), *results, *grads, *ctx.saved_tensors)

    return backward
