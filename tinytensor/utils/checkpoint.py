"""Trades time for memory: part of the forward pass keeps only its inputs, and runs twice."""

from __future__ import annotations

import contextlib
import contextvars
import functools
import warnings
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tinytensor
from tinytensor._cext.blocks import Block
from tinytensor._cext.recording import Saved
from tinytensor._cext.tensor import alias, describe
from tinytensor._tensor import Tensor
from tinytensor.amp import _casting, autocast_mode
from tinytensor.autograd.function import Function, _transform, once_differentiable
from tinytensor.autograd.graph import saved_tensors_hooks

__all__ = [
    "CheckpointError", "CheckpointFunction", "check_backward_validity", "checkpoint",
    "checkpoint_sequential", "detach_variable", "get_device_states", "noop_context_fn",
    "set_checkpoint_early_stop", "set_device_states",
]  # fmt: skip

_early_stop: contextvars.ContextVar[bool] = contextvars.ContextVar("early_stop")


class CheckpointError(RuntimeError):
    """The second run of a function did not do what the first did."""


def _devices_with_generators(values: Sequence[Any]) -> list[Any]:
    """The devices among `values` whose package, such as `cuda`, has random state of its own."""
    devices = dict.fromkeys(tensor.device for tensor in _casting.tensors_in(values))
    return [d for d in devices if hasattr(getattr(tinytensor, d.type, None), "get_rng_state")]


def get_device_states(*args: Any) -> tuple[list[Any], list[Tensor]]:
    """The accelerators that tensors among `args` are on, and the random state of each."""
    devices = _devices_with_generators(args)
    return devices, [getattr(tinytensor, device.type).get_rng_state(device) for device in devices]


def set_device_states(devices: Any, states: Any, *, device_type: str | None = None) -> None:
    """Put back what `get_device_states` returned."""
    for device, state in zip(devices, states, strict=True):
        package = getattr(device, "type", device_type or "cuda")
        getattr(tinytensor, package).set_rng_state(state, device)


class _Conditions(Block):
    """A block with the random and autocast state in which a function first ran."""

    def __init__(self, arguments: Sequence[Any], with_random: bool) -> None:
        self.casts = [autocast_mode._as_now(device_type) for device_type in _casting.RULES]
        devices = _devices_with_generators(arguments) if with_random else []
        self.sources: list[tuple[Any, tuple[Any, ...]]] = [(tinytensor, ())] * bool(with_random)
        self.sources += [(getattr(tinytensor, device.type), (device,)) for device in devices]
        self.states = self._get_states()

    def _get_states(self) -> list[Tensor]:
        return [package.get_rng_state(*device) for package, device in self.sources]

    def _set_states(self, states: list[Tensor]) -> None:
        for (package, device), state in zip(self.sources, states, strict=True):
            package.set_rng_state(state, *device)

    def _save(self) -> tuple[list[Tensor], list[Any]]:
        return self._get_states(), [cast._save() for cast in self.casts]

    def _apply(self) -> None:
        self._set_states(self.states)
        for cast in self.casts:
            cast._apply()

    def _restore(self, saved: tuple[list[Tensor], list[Any]]) -> None:
        self._set_states(saved[0])
        for cast, settings in zip(self.casts, saved[1], strict=True):
            cast._restore(settings)


# The reentrant kind: one node, whose backward runs the function and then a pass of its own.


def detach_variable(inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """Each tensor as a new leaf, which requires grad if the tensor does."""
    if not isinstance(inputs, tuple):
        raise RuntimeError(f"detach_variable: expected a tuple, got {type(inputs).__name__}")
    return tuple(
        x.detach().requires_grad_(x.requires_grad) if isinstance(x, Tensor) else x for x in inputs
    )


def check_backward_validity(inputs: Sequence[Any]) -> None:
    """Warn if a reentrant checkpoint of these inputs would never be reached by backward."""
    if not any(isinstance(value, Tensor) and value.requires_grad for value in inputs):
        warnings.warn(
            "checkpoint: no input requires grad, so nothing inside gets any", stacklevel=2
        )


class CheckpointFunction(Function):
    """`checkpoint` with `use_reentrant=True`."""

    @staticmethod
    def forward(ctx: Any, run_function: Any, preserve_rng_state: bool, *args: Any) -> Any:
        check_backward_validity(args)
        ctx.run_function, ctx.conditions = run_function, _Conditions(args, preserve_rng_state)
        ctx.others = [None if isinstance(arg, Tensor) else arg for arg in args]
        ctx.save_for_backward(*[arg if isinstance(arg, Tensor) else None for arg in args])
        return run_function(*args)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *grads: Any) -> Any:
        if not ctx._reaches_every_leaf:
            raise RuntimeError(
                "checkpoint: use_reentrant=True works only in a plain backward(), not in grad() or "
                "with 'inputs'; pass use_reentrant=False"
            )
        leaves = detach_variable(ctx.saved_tensors)
        args = [other if x is None else x for x, other in zip(leaves, ctx.others, strict=True)]
        with ctx.conditions, tinytensor.enable_grad():
            returned = ctx.run_function(*args)
        outputs = zip(returned if isinstance(returned, tuple) else (returned,), grads, strict=True)
        pairs = [(y, grad) for y, grad in outputs if isinstance(y, Tensor) and y.requires_grad]
        if not pairs:
            raise RuntimeError("checkpoint: no output of the function requires grad")
        tinytensor.autograd.backward([y for y, _ in pairs], [grad for _, grad in pairs])
        return None, None, *[None if leaf is None else leaf.grad for leaf in leaves]


# The other kind: the usual nodes, in which each saved tensor is only a place that is filled later.


class _Place:
    """Stands for one saved tensor. Its node owns it, so the value goes when the node is done."""

    def __init__(self, tensor: Tensor) -> None:
        self.form = describe(tensor)
        self.value: Tensor | None = None
        self.version, self.is_constant = 0, False

    def fill(self, tensor: Tensor) -> None:
        self.value, self.version = alias(tensor), tensor._version
        self.is_constant = not tensor.requires_grad

    def take(self) -> Tensor:
        value, self.value = self.value, None
        assert value is not None
        if value._version != self.version:
            raise RuntimeError(
                f"checkpoint: backward needs {self.form}, which an in-place operation has modified"
            )
        # The tape refuses a weight that has changed since the first run. It must not refuse a
        # buffer that the second run has itself written again, and `data` hides that from it.
        return value.data if self.is_constant else value


class _Enough(BaseException):
    """Ends a second run once every place is filled."""


class _Segment:
    """One call of `checkpoint`."""

    operator = "checkpoint"  # for the message about a tensor that has been written to

    def __init__(self, function: Any, args: tuple[Any, ...], context: Any, **options: bool) -> None:
        self.function, self.context = function, context
        self.conditions = _Conditions((*args, *function.keywords.values()), options["with_random"])
        self.compares, self.stops_early = options["compares"], options["stops_early"]
        self.args = [Saved(arg, "input") if isinstance(arg, Tensor) else arg for arg in args]
        self.places: list[weakref.ref[_Place]] = []

    def pack(self, tensor: Tensor) -> _Place:
        self.places.append(weakref.ref(place := _Place(tensor)))
        return place

    def unpack(self, place: _Place) -> Tensor:
        if place.value is None:
            self.run_again()
        return place.take()

    def run_again(self) -> None:
        filled = 0

        def fill(tensor: Tensor) -> Tensor:
            nonlocal filled
            if filled == len(self.places):
                raise CheckpointError(
                    "checkpoint: the second run saved more tensors than the first"
                )
            place, filled = self.places[filled](), filled + 1
            if place is not None:
                if self.compares and describe(tensor) != place.form:
                    raise CheckpointError(
                        f"checkpoint: the first run saved {place.form}, and the second "
                        f"{describe(tensor)}"
                    )
                place.fill(tensor)
            if self.stops_early and filled == len(self.places):
                raise _Enough
            return alias(tensor)

        args = [arg.unpack(self) if type(arg) is Saved else arg for arg in self.args]
        hooks = saved_tensors_hooks(fill, lambda tensor: tensor)
        enough = contextlib.suppress(_Enough)
        with self.conditions, tinytensor.enable_grad(), self.context, hooks, enough:
            self.function(*args)
        if filled < len(self.places):
            raise CheckpointError("checkpoint: the second run saved fewer tensors than the first")


def noop_context_fn() -> tuple[Any, Any]:
    """The default `context_fn`."""
    return contextlib.nullcontext(), contextlib.nullcontext()


@contextlib.contextmanager
def set_checkpoint_early_stop(enable: bool) -> Iterator[None]:
    """Overrule `early_stop` for each `checkpoint` that is called in this block."""
    token = _early_stop.set(enable)
    try:
        yield
    finally:
        _early_stop.reset(token)


def _is_reentrant(caller: str, use_reentrant: bool | None) -> bool:
    if use_reentrant is None:
        warnings.warn(f"{caller}: use_reentrant defaults to True; False is better", stacklevel=3)
    return use_reentrant is None or use_reentrant


def checkpoint(
    function: Callable[..., Any],
    *args: Any,
    use_reentrant: bool | None = None,
    context_fn: Callable[[], tuple[Any, Any]] = noop_context_fn,
    determinism_check: str = "default",
    debug: bool = False,
    early_stop: bool = True,
    **kwargs: Any,
) -> Any:
    """`function(*args, **kwargs)`, which runs again in backward instead of saving tensors.

    The second run has the first one's autocast state, and its random state unless the keyword
    `preserve_rng_state` is false. Pass `use_reentrant=False`: it works with `autograd.grad`,
    keywords and nested outputs. `context_fn` gives a context for each of the two runs, and
    `early_stop` ends the second once it has made all that backward needs.
    """
    with_random = kwargs.pop("preserve_rng_state", True)
    is_reentrant = _is_reentrant("checkpoint", use_reentrant)
    if _transform() is not None:  # it could not run again once the transform has ended
        return function(*args, **kwargs)
    if is_reentrant:
        if kwargs or debug or context_fn is not noop_context_fn:
            raise ValueError("checkpoint: keywords, debug and context_fn need use_reentrant=False")
        return CheckpointFunction.apply(function, with_random, *args)
    if determinism_check not in ("default", "none"):
        raise ValueError(
            f"checkpoint: determinism_check must be 'default' or 'none', got {determinism_check!r}"
        )
    if debug:
        raise NotImplementedError("checkpoint: debug=True is not supported; try detect_anomaly")
    first_context, second_context = context_fn()
    if not tinytensor.is_grad_enabled() or tinytensor.is_inference_mode_enabled():
        return function(*args, **kwargs)
    segment = _Segment(
        functools.partial(function, **kwargs),
        args,
        second_context,
        with_random=with_random,
        compares=determinism_check == "default",
        stops_early=_early_stop.get(early_stop),
    )
    with saved_tensors_hooks(segment.pack, segment.unpack), first_context:
        return function(*args, **kwargs)


def checkpoint_sequential(
    functions: Any, segments: int, input: Any, use_reentrant: bool | None = None, **kwargs: Any
) -> Any:
    """Run a `Sequential`, or a list of functions, in parts. All but the last are checkpointed."""
    if unknown := kwargs.keys() - {"preserve_rng_state"}:
        raise ValueError(f"checkpoint_sequential: has no argument {min(unknown)!r}")
    steps, reentrant = list(functions), _is_reentrant("checkpoint_sequential", use_reentrant)
    if not 1 <= segments <= len(steps):
        raise ValueError(f"checkpoint_sequential: cannot cut {len(steps)} steps into {segments}")

    def run(start: int, stop: int | None, value: Any) -> Any:
        for step in steps[start:stop]:
            value = step(value)
        return value

    size = len(steps) // segments
    last = size * (segments - 1)
    for start in range(0, last, size):
        input = checkpoint(run, start, start + size, input, use_reentrant=reentrant, **kwargs)
    return run(last, None, input)
