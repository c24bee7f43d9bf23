"""The level of a `vmap`. The function sees one example, and each operator computes the whole batch.

A `Batched` tensor has the shape of one example. Its value has one more dimension, always the first.
"""

from __future__ import annotations

import warnings
from typing import Any, NoReturn

from tinytensor._cext.dispatch import Fused, Operator, Pointwise, View
from tinytensor._cext.layout import is_dense
from tinytensor._cext.tensor import TensorBase, hollow_over
from tinytensor._tensor import Tensor
from tinytensor.func import _batch_indexing, _batch_layers, _batch_random  # noqa: F401 (rules)
from tinytensor.func._batch_rules import RULES, BatchCall, pointwise
from tinytensor.func._calls import Call, map_tensors, share_memory
from tinytensor.func._functions import batch_function
from tinytensor.func._levels import Level, UnbatchedError, Wrapper
from tinytensor.operators._tables import FUNCTIONS

_READS_VALUES = (
    "item: a tensor under vmap has a value for each example, so it cannot become a Python number "
    "or steer an `if` or a loop; use where() to choose between results"
)
_REFUSALS = {
    "item": _READS_VALUES,
    "tolist": "tolist: a tensor under vmap has other values for each example",
    "_nonzero": "nonzero: under vmap, a result's shape cannot depend on values, as it does when "
    "indexing with a mask; use where() or nonzero_static()",
    "resize_": "resize_: cannot resize a tensor under vmap",
    "resize_as_": "resize_as_: cannot resize a tensor under vmap",
}
# Composites that read values to find sizes, though the examples' results may well share a shape.
_SIZED_BY_VALUES = {"bincount", "repeat_interleave", "ctc_loss"}


class _RefusedError(RuntimeError):
    pass


class Batched(Wrapper):
    _kind, _priority, _is_batched = "batched", 100, True

    @property
    def requires_grad(self) -> bool:
        return self.value.requires_grad

    @requires_grad.setter
    def requires_grad(self, value: bool) -> None:
        if value != self.value.requires_grad:
            raise RuntimeError("requires_grad: cannot be changed under vmap; use func.grad")

    def backward(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise RuntimeError("backward: cannot be called under vmap; use func.grad or func.vjp")

    def _left_behind(self, caller: str) -> Tensor:
        if self.level.entered and caller in _REFUSALS:
            raise RuntimeError(_REFUSALS[caller])
        raise RuntimeError(
            f"{caller}: got a tensor that escaped from its vmap, through a variable, another "
            "thread or the inside of a quantized tensor; return it from the function"
        )

    def __repr__(self, *, tensor_contents: Any = None) -> str:
        with self.level.beneath():
            return f"BatchedTensor(shape={tuple(self.shape)}, examples=\n{self.value!r})"

    def __format__(self, format_spec: str) -> str:
        return Tensor.__format__(self, format_spec) if format_spec else repr(self)


class BatchLevel(Level):
    name = "vmap"

    def __init__(self, size: int, randomness: str) -> None:
        super().__init__()
        self.size, self.randomness = size, randomness
        self.batches_everything = False  # see `Level.retrying`

    def wrap(self, value: Tensor) -> Any:
        model = value if self.size else value.new_zeros((1, *value.shape[1:]))
        tensor = hollow_over(Batched, model, 1)
        tensor.level, tensor.value = self, value
        return tensor

    def unwrap(self, tensor: Any) -> Tensor:
        return tensor.value if type(tensor) is Batched and tensor.level is self else tensor

    def spread(self, tensor: Any) -> Tensor:
        """The value with a batch dimension, even if the examples share it."""
        return tensor.value if self.owns(tensor) else tensor.expand(self.size, *tensor.shape)

    def decompose(self, operator: Operator, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        try:
            return super().decompose(operator, args, kwargs)
        except _RefusedError:
            if operator.name not in _SIZED_BY_VALUES:
                raise
        return map_tensors(self.wrap, self.loop(Call(operator, operator.bind(*args, **kwargs))))

    def interpret(self, call: Call) -> Any:
        call = BatchCall(call, self)
        if "generator" in call.arguments:
            result = _batch_random.draw(call)
        elif any(map(self.owns, call.tensors)):
            if call.name in _REFUSALS:
                raise _RefusedError(_REFUSALS[call.name])
            if call.writes:
                self.check_target(call)
            is_pointwise = type(call.primitive) is Pointwise
            rule = RULES.get(call.name, pointwise if is_pointwise else None)
            result = NotImplemented if rule is None else rule(call, **call.arguments)
        else:
            return self.unbatched(call, call.run())
        if result is NotImplemented:
            if type(call.primitive) is Fused and call.name in RULES:
                return self.open(call)
            result = self.loop(call)
        if call.writes:
            return call.values[0]
        if isinstance(result, _batch_random.Shared):
            return self.unbatched(call, result.value)
        if type(call.primitive) is View:
            return call.primitive.account_for(call.values, map_tensors(self.wrap, result), False)
        return map_tensors(lambda value: self.finish(call, value), result)

    def finish(self, call: Call, value: Tensor) -> Tensor:
        """Programs call `view` on results, so no example may be interleaved with another."""
        if self.owns(value):
            return value
        tensor = self.wrap(value)
        if is_dense(tensor) or _aliases_input(call, value):
            return tensor
        return self.wrap(value.contiguous())

    def unbatched(self, call: Call, result: Any) -> Any:
        if not self.batches_everything or call.writes:
            return result
        return map_tensors(
            lambda y: y if _aliases_input(call, y) else self.wrap(self.spread(y).clone()), result
        )

    def check_target(self, call: Call) -> None:
        target = call.values[0]
        if not self.owns(target) or (
            self.size > 1 and target.numel() and TensorBase.stride(target.value, 0) == 0
        ):
            raise UnbatchedError(
                f"{call.operator.name}: under vmap, a value for each example cannot be written to "
                "a tensor that all examples share; use the out-of-place form, or make the target "
                "from a batched tensor, as with x.new_zeros(...)",
                self,
            )

    def loop(self, call: Call) -> Any:
        """The fallback: one call for each example."""
        if not self.size:
            raise RuntimeError(f"{call.name}: has no rule for vmap, so needs at least one example")
        results = [
            call.run(lambda x, place=place: x.value[place] if self.owns(x) else x)  # type: ignore
            for place in range(self.size)
        ]
        warnings.warn(
            f"vmap: {call.name.lstrip('_')} has no batching rule for these arguments, so it runs "
            "once for each example",
            stacklevel=2,
        )
        return None if call.writes else _stacked(call.name, results)

    def interpret_foreign(self, operator: Operator, args: Any, kwargs: dict[str, Any]) -> Any:
        call = Call(operator, operator.bind(*args, **kwargs))
        if operator.name.endswith("_"):
            self.check_target(call)
            self.loop(call)
            return call.values[0]
        return map_tensors(self.wrap, self.loop(call))

    def interpret_function(self, function: Any, args: tuple[Any, ...]) -> Any:
        return batch_function(self, function, args)


def _aliases_input(call: Call, result: Tensor) -> bool:
    return any(share_memory(result, tensor) for tensor in call.tensors)


def _stacked(name: str, results: list[Any]) -> Any:
    first = results[0]
    if isinstance(first, tuple):
        columns = [_stacked(name, list(column)) for column in zip(*results, strict=True)]
        return tuple.__new__(type(first), columns)
    if first is None:
        return None
    if type(first) is not Tensor and not isinstance(first, Wrapper):
        raise RuntimeError(f"{name}: under vmap, cannot give a {type(first).__name__}")
    if any(result.shape != first.shape for result in results):
        raise RuntimeError(f"{name}: under vmap, every example's result must have one shape")
    return FUNCTIONS["stack"](results)
