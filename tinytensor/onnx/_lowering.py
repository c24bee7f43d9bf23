"""A tracer that opens composites until it reaches operators with an ONNX rule.

A composite's body runs with the traced sizes, so what it computes from them is followed too. Every
write is recorded as a plain call and an assignment, and is undone when the trace ends.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from tinytensor._cext.dispatch import InPlace, Operator, View
from tinytensor._hollow import Hollow
from tinytensor._intercept import Handler
from tinytensor._tensor import Tensor
from tinytensor.autograd import Function
from tinytensor.jit._graph import Node, Value, among, substitute
from tinytensor.jit._symbols import Symbol, plain
from tinytensor.jit._tracer import VALUE_READERS, Tracer, borrows
from tinytensor.nn import Module
from tinytensor.onnx._rewrites import CLOSED, REWRITES
from tinytensor.onnx._rules import RULES, Rule, rule_for
from tinytensor.onnx._symbolics import is_registered
from tinytensor.onnx.errors import UnsupportedOperatorError

OVERWRITE, REBIND, ITEM = "overwrite_", "rebind_", "item"  # the steps that only this tracer makes


def _call(function: Callable[..., Any], operator: Operator, named: dict[str, Any]) -> Any:
    bound = inspect.BoundArguments(inspect.signature(operator.__wrapped__), named)  # type: ignore[arg-type]
    return function(*bound.args, **bound.kwargs)


class _Binding(Handler):
    """Binds arguments without reading traced numbers: a fresh object stands in for each."""

    def __init__(self, tracer: Lowering) -> None:
        self.tracer = tracer
        self.hidden: dict[int, tuple[Any, Symbol]] = {}

    def hide(self, item: Any) -> Any:
        if type(item) is not Symbol:
            return item
        token = type(item.example)(2**70 + len(self.hidden))
        self.hidden[id(token)] = token, item
        return token

    def handle(self, operator: Operator, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """The signature calls `item` on a tensor that was given for a number."""
        return self.hide(self.tracer.number_in(args[0]))

    def bind(self, operator: Operator, args: Any, kwargs: Any) -> dict[str, Any]:
        args, kwargs = substitute((args, kwargs), self.hide)
        with self:
            named = operator.bind(*args, **kwargs)
        return substitute(named, lambda item: self.hidden.get(id(item), (None, item))[1])


class Lowering(Tracer):
    is_exporting = True

    def __init__(self, module: Module | None, opset: int) -> None:
        super().__init__(module)
        self.opset = opset
        self.unused_symbolics: dict[str, None] = {}  # in the order in which they were met
        self.rules: dict[Node, Rule] = {}
        self.views: set[Value] = set()  # results that share the memory of their first operand
        self.callers: dict[Node, str] = {}  # the operator that the program called for each step
        self.overwritten: list[tuple[Tensor, Tensor]] = []
        self._opened: list[str] = []

    def close(self) -> None:
        for target, old in reversed(self.overwritten):
            target.data.copy_(old)
        shared = [x for x, _ in self.overwritten if len(self._owners(x)) > 1]
        super().close()
        if shared:
            raise UnsupportedOperatorError(
                "export: the model writes to an input or buffer that shares memory with another"
            )

    def refuse(self, name: str, reason: str) -> UnsupportedOperatorError:
        name = self._opened[0] if self._opened else name
        return UnsupportedOperatorError(
            f"export: the operator {name!r} has no ONNX mapping: {reason}"
        )

    def note_symbolic(self, name: str) -> None:
        if is_registered(name, self.opset):
            self.unused_symbolics[name] = None

    def _check_dense(self, name: str, values: Any) -> None:
        for tensor in among(values, Hollow):
            raise self.refuse(name, f"ONNX has no {tensor._kind} tensors")

    def add(self, node: Node) -> None:
        if any(node.autocast.values()):
            raise self.refuse(node.name, "it ran under autocast; cast the model instead")
        self.callers[node] = self._opened[0] if self._opened else node.name
        if node.target is Tensor.clone or node.target is Tensor.detach:  # the base adds these too
            self.rules[node] = RULES[node.name]
            self.views.update(filter(None, node.results) if node.name == "detach" else ())
        super().add(node)

    def value_of(self, item: Any, is_ours: bool = False) -> Any:
        is_new = isinstance(item, Tensor) and id(item) not in self._known
        if is_new and not is_ours and self._opened and self._original_of(item) is None:
            raise self.refuse("", "a kernel computes part of it")
        return super().value_of(item, is_ours)

    def number_in(self, tensor: Tensor) -> Any:
        """The only element, as a traced number."""
        example = self.unseen(tensor.item)
        return example if type(example) is bool else self._once(ITEM, (tensor,), example)

    def apply_function(self, function: Any, args: tuple[Any, ...]) -> Any:
        """Only its forward is exported."""
        self.note_symbolic("prim::PythonOp")
        if hasattr(function, "symbolic"):
            self.unused_symbolics[function.__name__] = None
        return function._apply_here(function.setup_context is Function.setup_context, args)

    def handle(self, operator: Operator, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        name = operator.name
        self.note_symbolic(f"aten::{name.strip('_')}")
        if name in VALUE_READERS and self._opened:
            raise self.refuse(name, "it reads a tensor's values to decide what to do")
        if name in VALUE_READERS or borrows(operator, args, kwargs):
            return super().handle(operator, args, kwargs)
        self._check_dense(name, (args, kwargs))
        for tensor in among((args, kwargs), Tensor):
            self.value_of(tensor)
        self._opened.append(name)
        try:
            out = kwargs.pop("out", None)
            result = self._lower(operator, _Binding(self).bind(operator, args, kwargs))
            for tensor in among(result, Tensor):  # each must have come from a recorded step
                self.value_of(tensor)
            return result if out is None else self._store(out, result)
        finally:
            self._opened.pop()

    def _lower(self, operator: Operator, named: dict[str, Any]) -> Any:
        if isinstance(operator, InPlace) and operator.inner.name != operator.name:
            target = next(iter(named.values()))
            result = self._lower(operator.inner, named)
            if not isinstance(operator.inner, View):
                return self._store(target, result)
            examples = substitute(named, plain)
            return self.run(
                REBIND, lambda *_: _call(operator, operator, examples), (target, result), {}
            )
        rule = rule_for(operator)
        with self:
            if operator.name in CLOSED:
                raise self.refuse(operator.name, "a kernel computes part of it")
            if operator.name in REWRITES and operator.is_composite:
                return REWRITES[operator.name](**named)
            if rule is not None and not rule.prepare(named):
                rule = None
            if rule is None and operator.is_composite:
                return _call(operator.__wrapped__, operator, named)
        return self._record(operator, rule, named)

    def _record(self, operator: Operator, rule: Rule | None, named: dict[str, Any]) -> Any:
        first: Any = next(iter(named.values()), None)
        if isinstance(operator, InPlace):
            self._before_writing(first)
        result = self.run(operator, lambda **given: _call(operator, operator, given), (), named)
        self._check_dense(operator.name, result)
        node = self.steps[-1]
        if rule is not None:
            self.rules[node] = rule
        for value, item in zip(node.results, among(result, object), strict=False):
            is_view = isinstance(item, Tensor) and isinstance(first, Tensor)
            if value is not None and is_view and item.untyped_storage() is first.untyped_storage():
                self.views.add(value)
        return result

    def _owners(self, tensor: Tensor) -> list[Tensor]:
        """The inputs, parameters, buffers and constants over the same memory."""
        sharers = self._by_storage.get(id(tensor.untyped_storage()), [])
        return list({id(x): x for x in sharers if self._is_older(x)}.values())

    def _before_writing(self, target: Tensor) -> None:
        for owner in self._owners(target):
            if all(owner.untyped_storage() is not x.untyped_storage() for x, _ in self.overwritten):
                self.overwritten.append((owner.detach(), owner.detach().clone()))

    def _store(self, target: Any, result: Any) -> Any:
        if not isinstance(target, Tensor):
            return tuple.__new__(type(result), map(self._store, target, result))
        self._before_writing(target)
        if target.shape == result.shape:
            return self.run(OVERWRITE, Tensor.copy_, (target, result), {})
        if target.numel():  # only an empty `out=` may take the result's shape
            raise RuntimeError(f"{self._opened[0]}: cannot store {result.shape} in {target.shape}")
        with self:
            result = result.to(target.dtype, copy=True)
        return self.run(REBIND, Tensor.set_, (target, result), {})
