"""What the transforms share. Each running transform is a *level*: a handler on the thread's stack.

A level opens every composite, so it needs rules only for primitives. A rule is written in
operators, which go to the level below, and from the last level to the kernels and the plain tape:

    vmap(grad(f))       f --> ReverseLevel --> BatchLevel --> kernels

No level knows what lies below it, so they nest in any order, and no two derivatives get confused.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

from tinytensor._cext.dispatch import Fused, InPlace, Operator, View
from tinytensor._cext.dtypes import can_cast
from tinytensor._cext.state import thread_state
from tinytensor._cext.tensor import TensorBase, edge_of
from tinytensor._hollow import Hollow
from tinytensor._intercept import Handler, _each
from tinytensor._tensor import Tensor
from tinytensor.amp import _casting
from tinytensor.autograd.tape import check_write, replace_history
from tinytensor.func._calls import Call, map_tensors, tensors_in
from tinytensor.func._sparse import SparseProduct, is_sparse_product

_births = itertools.count(1)
_KEEP_STATISTICS = {"batch_norm", "native_batch_norm", "batch_norm_update_stats", "instance_norm"}


class Wrapper(Hollow):
    """A tensor as one level shows it to the function. `value` is what the level below sees.

    It has the strides and the version counter of its value, or of the first example in that.
    """

    level: Level
    value: Tensor

    stride, storage_offset = TensorBase.stride, TensorBase.storage_offset
    is_contiguous = TensorBase.is_contiguous

    @property
    def _innermost(self) -> Tensor:
        return getattr(self.value, "_innermost", self.value)

    @property
    def _is_batched(self) -> bool:
        return getattr(self.value, "_is_batched", False)

    def _alias_as(self, cls: Any, *, own_counter: bool = False) -> Any:
        """To the function, this is a plain tensor already."""
        return super()._alias_as(type(self) if cls is Tensor else cls, own_counter=own_counter)

    def _is_unseen_by(self, birth: float) -> bool:
        """Whether its level has ended, or lies above the one that began at `birth`."""
        return self.level.birth > birth or not self.level.entered

    def _left_behind(self, caller: str) -> Tensor:
        """What stands for this tensor in a call that its own level does not see."""
        raise NotImplementedError

    def _handle(self, operator: Operator, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        bare = functools.partial(without_levels, operator.name, 0)
        kwargs = {name: map_tensors(bare, value) for name, value in kwargs.items()}
        return operator(*map_tensors(bare, args), **kwargs)


def without_levels(caller: str, birth: float, tensor: Tensor) -> Tensor:
    """`tensor` without the wrappers of levels that have ended, or began after `birth`."""
    while isinstance(tensor, Wrapper) and tensor._is_unseen_by(birth):
        tensor = tensor._left_behind(caller)
    return tensor


def live(tensor: Tensor) -> Tensor:
    """`tensor` without the wrappers of levels that have ended."""
    return without_levels("func", math.inf, tensor)


def debug_unwrap(tensor: Tensor, *, recurse: bool = True) -> Tensor:
    """The tensor inside one that a transform passed to its function. Only for looking at."""
    if not isinstance(tensor, Wrapper):
        return tensor
    return tensor._innermost if recurse else tensor.value


def levels() -> Iterator[Level]:
    """Those that see this thread's calls, from the innermost transform outwards."""
    return (handler for handler in _each(thread_state().handlers) if isinstance(handler, Level))


def is_foreign(value: Any) -> bool:
    """Whether `value` is a sparse tensor or the like."""
    return isinstance(value, Hollow) and not isinstance(value, Wrapper)


class UnbatchedError(RuntimeError):
    """A write of a value for each example of a `vmap` into a tensor that they all share."""

    def __init__(self, message: str, level: Any = None) -> None:
        super().__init__(message)
        self.level = level


class Level(Handler):
    """One running transform. A subclass says what a primitive and a custom `Function` do in it."""

    name: ClassVar[str]  # for messages

    def __init__(self) -> None:
        self.birth = next(_births)
        self.entered = False

    def _apply(self) -> Any:
        self.entered = True
        return super()._apply()

    def _restore(self, below: Any) -> None:
        super()._restore(below)
        self.entered = len(getattr(self, "_open_entries", ())) > 0

    def owns(self, value: Any) -> bool:
        """Whether this level has anything to do with `value`."""
        return isinstance(value, Wrapper) and value.level is self

    def interpret(self, call: Call) -> Any:
        """The result of a primitive. Only the levels below are active."""
        raise NotImplementedError

    def interpret_function(self, function: Any, args: tuple[Any, ...]) -> Any:
        """The result of `function.apply(*args)`. Only the levels below are active."""
        raise NotImplementedError

    def interpret_foreign(self, operator: Operator, args: Any, kwargs: dict[str, Any]) -> Any:
        """The result of a call that mixes this level's tensors with sparse ones or the like."""
        kind = next(filter(is_foreign, tensors_in((args, *kwargs.values()))))._kind
        raise NotImplementedError(f"{operator.name}: {self.name} does not take {kind} tensors")

    def handle(self, operator: Operator, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if _casting.switches.enabled and _casting._caster in _each(thread_state().handlers):
            return self.cast_first(operator, args, kwargs)
        if any(map(is_foreign, args)) or (kwargs and any(map(is_foreign, kwargs.values()))):
            if any(map(self.owns, tensors_in((args, *kwargs.values())))):
                if is_sparse_product(operator.name, args, kwargs) and not is_foreign(args[1]):
                    return self.inside(SparseProduct.apply, *args)
                return self.interpret_foreign(operator, args, kwargs)
            return operator(*args, **kwargs)
        if "out" in kwargs and (out := kwargs.pop("out")) is not None:
            return self.store(operator, args, kwargs, out)
        if operator.name == "detach_":
            return self.rebind(operator, Tensor.detach, args, kwargs)
        if type(operator) is Operator:
            return self.decompose(operator, args, kwargs)
        if isinstance(operator, InPlace) and not operator.mutates:
            inner: Any = operator.inner
            if type(inner) is View:
                return self.rebind(operator, inner, args, kwargs)
            if type(inner) in (Operator, Fused) or not inner.derivative.has_rules:
                return self.overwrite(operator, args, kwargs)
        call = Call(operator, operator.bind(*args, **kwargs))
        for tensor in call.tensors:
            if isinstance(tensor, Wrapper) and tensor._is_unseen_by(self.birth):
                bare = functools.partial(without_levels, operator.name, self.birth)
                return self.interpret(call.with_values(map_tensors(bare, call.values)))
        return self.interpret(call)

    def cast_first(self, operator: Operator, args: Any, kwargs: dict[str, Any]) -> Any:
        """Autocast lies below, but goes by the names of composites. Let it see the call first."""
        state, switches = thread_state(), _casting.switches
        below, caches = state.handlers, switches.caches
        try:
            _casting._caster.switch(False)
            state.handlers, switches.caches = (_casting._caster, (self, state.handlers)), False
            return operator(*args, **kwargs)
        finally:
            state.handlers, switches.caches = below, caches

    def inside(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """From within `handle`: call `function` with this level active again."""
        state = thread_state()
        below = state.handlers
        try:
            state.handlers = (self, below)
            return function(*args, **kwargs)
        finally:
            state.handlers = below

    def decompose(self, operator: Operator, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if operator.name.endswith("_"):  # it may have written before it fails
            return self.inside(operator.decompose, *args, **kwargs)
        if operator.name in _KEEP_STATISTICS:
            _check_statistics(operator.name, operator.bind(*args, **kwargs))
        return self.retrying(operator.decompose, *args, **kwargs)

    def retrying(self, body: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Run the body of an operator. It may write into a new tensor that a `vmap` does not batch,
        as `scatter` does. Then it runs again, while that `vmap` batches every new tensor.
        """
        try:
            return self.inside(body, *args, **kwargs)
        except RuntimeError as error:
            cause = error if isinstance(error, UnbatchedError) else error.__context__  # if reworded
            if not isinstance(cause, UnbatchedError) or (level := cause.level).batches_everything:
                raise
        try:
            level.batches_everything = True
            return self.retrying(body, *args, **kwargs)
        finally:
            level.batches_everything = False

    def open(self, call: Call) -> Any:
        """Run the composite form of a fused operator."""
        return self.decompose(call.operator, *call.spelled(call.arguments))

    @contextlib.contextmanager
    def beneath(self) -> Iterator[None]:
        """From within the transformed function: leave only the levels below this one active."""
        state = thread_state()
        stack = before = state.handlers
        while stack is not None and stack[0] is not self:
            stack = stack[1]
        try:
            state.handlers = before if stack is None else stack[1]
            yield
        finally:
            state.handlers = before

    def apply_function(self, function: Any, args: tuple[Any, ...]) -> Any:
        """`Function.apply` hands its calls to the innermost level."""
        bare = functools.partial(without_levels, function.__name__, self.birth)
        with self.beneath():
            return self.interpret_function(function, map_tensors(bare, args))

    def store(self, operator: Operator, args: Any, kwargs: dict[str, Any], out: Any) -> Any:
        """A call with `out=`: compute, then copy."""
        outs = tensors_in([out])
        if not any(map(self.owns, tensors_in((args, *kwargs.values(), outs)))):
            return operator(*args, **kwargs, out=out)
        results = tensors_in([self.inside(operator, *args, **kwargs)])
        if len(results) != len(outs):
            raise TypeError(f"{operator.name}: 'out' must hold {len(results)} tensors")
        for target, result in zip(outs, results, strict=True):
            _check_fits(operator.name, target, result, target.numel() > 0)
        for target, result in zip(outs, results, strict=True):
            if target.shape != result.shape:
                self.inside(target.resize_, result.shape)
            self.inside(target.copy_, result)
        return out

    def overwrite(self, operator: InPlace, args: Any, kwargs: dict[str, Any]) -> Any:
        """The in-place form of a composite. What that saves must not see the write."""
        if not args:
            args = (kwargs.pop(next(iter(operator.bind(**kwargs)))),)
        target = args[0]
        if not isinstance(target, Tensor):
            raise TypeError(f"{operator.name}: can only write to a tensor")
        result = self.inside(operator.inner, self.inside(target.clone), *args[1:], **kwargs)
        _check_fits(operator.name, target, result, True)
        return self.inside(target.copy_, result)

    def rebind(self, operator: Operator, view: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        """An operator such as `t_`, which makes its target the `view` of what it was."""
        target = args[0] if args else kwargs.get("input")
        if not isinstance(target, Wrapper) or target.level is not self:
            return operator(*args, **kwargs)
        result = self.inside(view, *args, **kwargs)
        edge = edge_of(result)
        if edge is not None:
            check_write(operator.name, target)
        elif view is Tensor.detach:
            target._forget_history()
        target._become(result)
        if edge is not None:
            replace_history(target, edge)
        return target


def _check_fits(name: str, target: Tensor, result: Tensor, same_shape: bool) -> None:
    if (same_shape and result.shape != target.shape) or not can_cast(result.dtype, target.dtype):
        raise RuntimeError(
            f"{name}: a {result.dtype._name} result of shape {tuple(result.shape)} cannot be "
            f"written to a {target.dtype._name} tensor of shape {tuple(target.shape)}"
        )


def _batchers(tensor: Any) -> set[Level]:
    """The level of each `vmap` that batches `tensor`."""
    if not isinstance(tensor, Wrapper):
        return set()
    return _batchers(tensor.value) | ({tensor.level} if tensor.ndim < tensor.value.ndim else set())


def _check_statistics(name: str, arguments: dict[str, Any]) -> None:
    """Refuse before anything has been written."""
    if arguments.get("training", arguments.get("use_input_stats", True)):
        for running in tensors_in([arguments["running_mean"], arguments["running_var"]]):
            if _batchers(arguments["input"]) - _batchers(running):
                raise RuntimeError(
                    f"{name}: under vmap, each example would write its own running statistics to "
                    "one tensor; call eval(), or func.replace_all_batch_norm_modules_"
                )


def covering(tensor: Tensor, others: Any) -> Tensor:
    """`tensor`, batched by every `vmap` that batches any of `others`."""
    for other in others:
        if _batchers(other) - _batchers(tensor):
            tensor = tensor + other.new_zeros((), dtype=tensor.dtype, device=tensor.device)
    return tensor
