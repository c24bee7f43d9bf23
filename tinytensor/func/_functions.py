"""A custom `autograd.Function` under each kind of level.

Each level applies the function again one level down, so that every level uses the function's own
rules and none differentiates its `forward`.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from tinytensor._tensor import Tensor
from tinytensor.autograd.function import Function, FunctionCtx, FunctionNode
from tinytensor.func._calls import is_inexact, map_tensors, tensors_in
from tinytensor.utils._pytree import tree_flatten, tree_map

if TYPE_CHECKING:
    from tinytensor.func._batched import BatchLevel
    from tinytensor.func._forward import ForwardLevel
    from tinytensor.func._reverse import ReverseLevel


class VmapInfo(NamedTuple):
    batch_size: int
    randomness: str


def _takes_ctx(function: Any) -> bool:
    return function.setup_context is Function.setup_context


def _check_separate_context(function: Any, transform: str) -> None:
    if _takes_ctx(function):
        raise RuntimeError(
            f"{function.__name__}: under {transform}, a Function must define 'setup_context' and "
            "leave 'ctx' out of 'forward'"
        )


def _variant(function: Any, base: type, **methods: Any) -> Any:
    """A subclass of `base` that goes by the name of `function`."""
    return type(function.__name__, (base,), {k: staticmethod(v) for k, v in methods.items()})


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def _like(model: Any, items: Sequence[Any]) -> Any:
    return tuple(items) if isinstance(model, tuple) else items[0]


@contextlib.contextmanager
def _showing(ctx: FunctionCtx, saved: Sequence[Any]) -> Iterator[None]:
    before, ctx._lent = ctx._lent, tuple(saved)
    try:
        yield
    finally:
        ctx._lent = before


def record_function(level: ReverseLevel, function: Any, args: tuple[Any, ...]) -> Any:
    values = map_tensors(level.unwrap, args)
    if level.needs_grad(args):
        _check_separate_context(function, "a nested grad")
    returned = level.below(function.apply, *values)
    lifted = map_tensors(level.lift, args)
    written = {id(value): tensor for value, tensor in zip(values, lifted, strict=True)}
    wrapped = map_tensors(lambda y: written[id(y)] if id(y) in written else level.wrap(y), returned)
    if not level.needs_grad(args):
        return wrapped

    def forward(ctx: FunctionCtx, *_: Any) -> Any:
        function.setup_context(ctx, lifted, outputs[0])
        return outputs.pop()  # or the node would hold its own outputs

    outputs = [wrapped]
    return _variant(function, Function, forward=forward, backward=function.backward)._apply_here(
        True, lifted
    )


def push_through_function(level: ForwardLevel, function: Any, args: tuple[Any, ...]) -> Any:
    tangents = [level.tangent_of(arg) for arg in args]
    if all(tangent is None for tangent in tangents):
        return function.apply(*args)
    notes: dict[str, Any] = {}

    def note(ctx: FunctionCtx) -> None:
        notes.update(ctx=ctx, saved=ctx.saved_for_forward, dirty=ctx.dirty_tensors)
        notes.update(constant=ctx.non_differentiable)

    if _takes_ctx(function):

        def forward(ctx: FunctionCtx, *inputs: Any) -> Any:
            notes["outputs"] = function.forward(ctx, *inputs)
            note(ctx)
            return notes["outputs"]

        returned = _variant(function, function, forward=forward).apply(*args)
    else:
        returned = notes["outputs"] = function.apply(*args)
        ctx = FunctionCtx(tuple(isinstance(arg, Tensor) and arg.requires_grad for arg in args))
        function.setup_context(ctx, args, returned)
        note(ctx)
    ctx, dirty = notes.pop("ctx"), set(map(id, notes.pop("dirty")))
    constant = set(map(id, notes.pop("constant")))
    originals, outputs = _as_tuple(notes.pop("outputs")), _as_tuple(returned)
    as_returned = {id(old): new for old, new in zip(originals, outputs, strict=True)}
    for place, (arg, tangent) in enumerate(zip(args, tangents, strict=True)):
        if tangent is None and isinstance(arg, Tensor) and ctx.materialize_grads:
            tangents[place] = arg.new_zeros(arg.shape)
        elif tangent is not None and id(arg) in dirty:
            tangents[place] = tangent.clone()  # `jvp` writes to it
    with _showing(ctx, [as_returned.get(id(each), each) for each in notes.pop("saved")]):
        pushed = _as_tuple(function.jvp(ctx, *tangents))
    if len(pushed) != len(outputs):
        raise RuntimeError(
            f"{function.__name__}.jvp: must return one tangent, or None, for each of "
            f"{len(outputs)} outputs, and returned {len(pushed)}"
        )
    for original, output, tangent in zip(originals, outputs, pushed, strict=True):
        if not is_inexact(output):
            continue
        if tangent is not None and getattr(tangent, "shape", None) != output.shape:
            raise RuntimeError(
                f"{function.__name__}.jvp: an output of shape {tuple(output.shape)} needs a "
                "tangent of that shape"
            )
        tangent = None if tangent is None or id(original) in constant else tangent.to(output)
        (level.replace if id(output) in dirty else level.attach)(output, tangent)
    _follow_backward(level, outputs)
    return returned


def _follow_backward(level: ForwardLevel, outputs: tuple[Any, ...]) -> None:
    """As `ForwardLevel.follow_backward`. A Function's node saves only its outputs as aliases."""
    nodes = (output.grad_fn for output in tensors_in(outputs))
    node = next((node for node in nodes if isinstance(node, FunctionNode)), None)
    if node is None or not node.saved:
        return
    tangents = [None if n is None else level.tangent_of(outputs[n]) for _, n in node.saved]
    function = node.function

    def backward(ctx: FunctionCtx, *grads: Any) -> Any:
        saved = ctx.saved_tensors
        for tensor, tangent in zip(saved, tangents, strict=True):
            if tangent is not None and level.entered:
                level.attach(tensor, tangent)
        with _showing(ctx, saved):
            return function.backward(ctx, *grads)

    node.function = _variant(function, Function, backward=backward)


def batch_function(level: BatchLevel, function: Any, args: tuple[Any, ...]) -> Any:
    name, has_rule = function.__name__, function.vmap is not Function.vmap
    is_batched = any(map(level.owns, tensors_in(args)))
    if not is_batched:
        return function.apply(*args)
    _check_separate_context(function, "vmap")
    if has_rule == bool(function.generate_vmap_rule):
        raise RuntimeError(
            f"{name}: under vmap, a Function must either define 'vmap' or set "
            "generate_vmap_rule = True"
        )
    values = map_tensors(level.unwrap, args)
    if not has_rule:
        return map_tensors(level.wrap, _batched_variant(level, function, args).apply(*values))
    in_dims = tree_map(lambda arg: 0 if level.owns(arg) else None, args)
    returned = function.vmap(VmapInfo(level.size, level.randomness), in_dims, *values)
    if not (isinstance(returned, tuple) and len(returned) == 2):
        raise RuntimeError(f"{name}.vmap: must return (output, out_dims)")
    outputs, structure = tree_flatten(returned[0])
    dims = returned[1]
    dims = structure.flatten_up_to(dims) if isinstance(dims, tuple) else [dims] * len(outputs)
    return structure.unflatten(
        level.wrap(output.movedim(dim, 0)) if isinstance(output, Tensor) and dim is not None
        else output
        for output, dim in zip(outputs, dims, strict=True)
    )  # fmt: skip


def _batched_variant(level: BatchLevel, function: Any, args: tuple[Any, ...]) -> Any:
    """A Function of whole batches, whose methods run those of `function` inside the level."""
    batched = [level.owns(arg) for arg in args]

    def examples(values: Sequence[Any], flags: Sequence[bool] | None = None) -> tuple[Any, ...]:
        pairs = zip(values, flags or [True] * len(values), strict=False)
        return tuple(level.wrap(x) if flag and isinstance(x, Tensor) else x for x, flag in pairs)

    def run(method: Any, *arguments: Any) -> Any:
        with level:
            return method(*arguments)

    def forward(*values: Any) -> Any:
        return map_tensors(level.spread, run(function.forward, *examples(values, batched)))

    def setup_context(ctx: Any, values: tuple[Any, ...], returned: Any) -> None:
        own = ctx.for_one_example = FunctionCtx(ctx.needs_input_grad)
        outputs = _like(returned, examples(_as_tuple(returned)))
        run(function.setup_context, own, examples(values, batched), outputs)
        ctx.saved_flags = list(map(level.owns, own.to_save))
        ctx.forward_flags = list(map(level.owns, own.saved_for_forward))
        ctx.materialize_grads = own.materialize_grads
        for name in ("to_save", "saved_for_forward", "dirty_tensors", "non_differentiable"):
            setattr(ctx, name, map_tensors(level.unwrap, getattr(own, name)))
            setattr(own, name, ())

    def backward(ctx: Any, *grads: Any) -> Any:
        with _showing(ctx.for_one_example, examples(ctx.saved_tensors, ctx.saved_flags)):
            found = _as_tuple(run(function.backward, ctx.for_one_example, *examples(grads)))
        return tuple(
            grad if grad is None or flag else grad.sum(0)
            for grad, flag in zip(map_tensors(level.spread, found), batched, strict=False)
        )

    def jvp(ctx: Any, *tangents: Any) -> Any:
        with _showing(ctx.for_one_example, examples(ctx.saved_tensors, ctx.forward_flags)):
            found = run(function.jvp, ctx.for_one_example, *examples(tangents, batched))
        return map_tensors(level.spread, found)

    methods = {"forward": forward, "setup_context": setup_context, "backward": backward, "jvp": jvp}
    variant = _variant(function, Function, **methods)
    variant.generate_vmap_rule = True
    return variant
