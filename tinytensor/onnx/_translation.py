"""Turns a lowered trace into ONNX nodes, which cannot write to memory or share it.

So each tensor is a `_Place`: some memory, and the views that lead from that to the tensor. A write
gives the memory a new wire, and each place follows its views again when it is next read.
"""

from __future__ import annotations

import dataclasses
import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from tinytensor._cext.dispatch import InPlace, Operator
from tinytensor._cext.dtypes import int64
from tinytensor._tensor import Tensor
from tinytensor.jit._graph import ARITHMETIC, RELATIONS, Graph, Node, Value, among, substitute
from tinytensor.jit._listing import condition
from tinytensor.jit._tracer import TracerWarning
from tinytensor.onnx import _numbers
from tinytensor.onnx._arranging import expand, positions, reshape
from tinytensor.onnx._builder import Builder, Unmappable, Wire
from tinytensor.onnx._formulas import Formula, is_proven
from tinytensor.onnx._lowering import ITEM, OVERWRITE, REBIND, Lowering, _call
from tinytensor.onnx.errors import UnsupportedOperatorError

_MAY_COPY = {"contiguous", "reshape", "flatten"}  # whether they do depends on the strides
_KEEP_ORDER = {*_MAY_COPY, "_view", "unflatten", "squeeze", "unsqueeze", "detach", "data", "_alias"}
_COUNTING = {"unbind"}  # their results are as many as a size says


class FixedAxis(Exception):
    """The Python works for one size only of a dynamic axis. Holds a message and the axis's name."""


class _Gap(Exception):
    """Stands for a result that cannot be written. It is an error only if something needs it."""

    def __init__(self, *reasons: str) -> None:
        super().__init__(*dict.fromkeys(reasons))


@dataclasses.dataclass(eq=False)
class _View:
    name: str
    follow: Callable[[Wire], Wire]


@dataclasses.dataclass(eq=False)
class _Memory:
    content: Wire | _Gap
    doubtful: _View | None = None  # written through a view that might be a copy at other sizes


@dataclasses.dataclass(eq=False)
class _Place:
    memory: _Memory
    path: tuple[_View, ...] = ()
    seen: tuple[Any, Any] = (None, None)  # the memory's content when last read, and the tensor then

    def read(self) -> Wire:
        content = self.memory.content
        if self.seen[0] is not content:
            if self.memory.doubtful is not None and self.memory.doubtful not in self.path:
                raise _Gap(
                    f"a write to the result of {self.memory.doubtful.name!r} reaches its input "
                    "only while a dynamic size is 1; export with a larger example"
                )
            self.seen = content, content if isinstance(content, _Gap) else self.follow(content)
        if isinstance(self.seen[1], _Gap):
            raise self.seen[1]
        return self.seen[1]

    def follow(self, wire: Wire) -> Wire:
        for view in self.path:
            wire = view.follow(wire)
        return wire

    def write(self, new: Wire, has_single_rows: bool) -> None:
        old = self.read()
        new, whole = dataclasses.replace(new.to(old.dtype), shape=old.shape), self.memory.content
        assert isinstance(whole, Wire)
        moves = [place for place, view in enumerate(self.path) if view.name not in _KEEP_ORDER]
        flat = new
        if moves:  # the same views of each element's number say where the new values go
            count = math.prod(whole.shape)  # type: ignore[type-var]
            places = self.follow(reshape(positions(new.builder, count), whole.shape))
            flat = reshape(whole, [count])(
                "ScatterElements", reshape(places, [-1]), reshape(new, [-1])
            )
            copies = [view for view in self.path[moves[0] :] if view.name in _MAY_COPY]
            if copies and has_single_rows:
                self.memory.doubtful = copies[-1]
        self.memory.content = dataclasses.replace(reshape(flat, whole.shape))
        self.seen = self.memory.content, new


class Translation:
    def __init__(
        self, b: Builder, graph: Graph, lowering: Lowering, given: dict[Value, Any]
    ) -> None:
        """`given` has a wire for each input, parameter and constant, or why there is none."""
        self.b, self.graph, self.lowering = b, graph, lowering
        self.known: dict[Value, Any] = {
            value: _Place(_Memory(x if isinstance(x, Wire) else _Gap(x)))
            for value, x in given.items()
        }
        self.has_single_rows = any(
            example == 1 and isinstance(size, Formula)
            for value in graph.inputs()
            for example, size in zip(value.shape, given[value].shape, strict=True)
        )
        self.checks: dict[str, tuple[Wire, str]] = {}
        self.needed_gaps: list[str] = []

    def outputs(self, returned: Sequence[Any]) -> list[Wire]:
        for node in self.graph.steps:
            self.b.scope = node.scope
            try:
                self._step(node)
            except (_Gap, Unmappable) as error:
                self._fail(node, error)
        self.b.scope, wires = "", []
        for value in returned:
            try:
                wires.append(self._read(value))
            except _Gap as gap:
                self.needed_gaps += gap.args
        if self.needed_gaps:
            raise UnsupportedOperatorError("export: " + ";\n".join(_Gap(*self.needed_gaps).args))
        return self._with_checks(wires)

    def _read(self, item: Any) -> Any:
        found = self.known[item] if isinstance(item, Value) else item
        if isinstance(found, _Gap):
            raise found
        return found.read() if isinstance(found, _Place) else found

    def _fail(self, node: Node, error: Exception) -> None:
        reasons = list(error.args) if isinstance(error, _Gap) else []
        for value in node.operands():
            try:
                self._read(value)
            except _Gap as earlier:
                reasons += earlier.args
        has_rule = node in self.lowering.rules or not isinstance(node.target, Operator)
        if isinstance(error, Unmappable) or not has_rule:
            caller = self.lowering.callers[node]
            why = [f"it needs {node.name!r}"] * (caller != node.name and not has_rule)
            why += error.args if isinstance(error, Unmappable) else ()
            reasons.append(
                ": ".join([f"the operator {caller!r} at {node.source} has no ONNX mapping", *why])
            )
        gap = _Gap(*reasons)
        if node.is_guard:
            self.needed_gaps += gap.args
        if isinstance(node.target, InPlace) or node.target == OVERWRITE:
            place = self.known[node.operands()[0]]
            if isinstance(place, _Place):
                place.memory.content = gap
        elif self.lowering.views.intersection(node.results) and self.lowering.writes:
            gap = self._behind_view(node, gap)
        self.known.update(dict.fromkeys(filter(None, node.results), gap))

    def _behind_view(self, node: Node, gap: _Gap) -> Any:
        """A write through a view that has no mapping must still spoil the memory behind it."""
        base = self.known[node.operands()[0]]

        def refuse(wire: Wire) -> Wire:
            raise gap

        return _Place(base.memory, (_View(node.name, refuse),)) if isinstance(base, _Place) else gap

    def _step(self, node: Node) -> None:
        name, result = node.name, node.results[0] if node.results else None
        if name == "dim":  # ranks never vary in ONNX
            self.known[result] = len(node.args[0].shape)  # type: ignore[index]
        elif node.target == REBIND:
            self.known[result] = self.known[node.args[1]]  # type: ignore[index]
        elif isinstance(node.target, Operator):
            self._operator(node)
        elif node.target == OVERWRITE:
            self._write(node, self._read(node.args[1]))
        elif node.is_guard:
            first, second = map(self._read, node.args)
            self._require(node, first, name, second, condition(self.graph, node))
        else:
            self.known[result] = self._number(name, *map(self._read, node.args))  # type: ignore[index]

    def _number(self, name: str, *operands: Any) -> Any:
        if name in ARITHMETIC:
            return _numbers.calculate(self.b, name, *operands)
        if name == "size":
            return operands[0].shape[operands[1]]
        if name == "numel":
            return math.prod(operands[0].shape)
        if name == ITEM:
            return _numbers.item(operands[0])
        raise Unmappable("ONNX has no strides, and no memory to replace")

    def _write(self, node: Node, new: Wire) -> None:
        place = self.known[node.operands()[0]]
        self._read(place)
        place.write(new, self.has_single_rows)
        self.known.update(dict.fromkeys(filter(None, node.results), place))

    def _operator(self, node: Node) -> None:
        b, named = self.b, substitute(node.kwargs, self._read)
        first = next(iter(named), "")
        if node.name in _COUNTING:
            size = named[first].shape[named["dim"]]
            self._require(node, size, "eq", len(node.results), f"{size} == {len(node.results)}")

        def apply(named: dict[str, Any]) -> list[Any]:
            b.dtype, b.count = next((x.dtype for x in node.results if x), None), len(node.results)
            rule = self.lowering.rules.get(node)
            results = self._fold(node, named) if rule is None else rule.apply(b, named)
            return list(results) if isinstance(results, (list, tuple)) else [results]

        results = apply(named)
        if isinstance(node.target, InPlace):
            return self._write(node, expand(results[0], named[first].shape))
        for place, value in enumerate(node.results):
            if value is None:
                continue
            if place >= len(results):
                self.known[value] = _Gap(
                    f"result {place} of the operator {self.lowering.callers[node]!r} at "
                    f"{node.source} has no ONNX mapping"
                )
                continue
            wire = _checked(results[place].to(value.dtype), value)
            if value not in self.lowering.views:
                self.known[value] = _Place(_Memory(wire))
                continue
            base = self.known[node.kwargs[first]]
            view = _View(node.name, lambda x, place=place: apply(named | {first: x})[place])  # type: ignore[misc]
            self.known[value] = _Place(base.memory, (*base.path, view), (base.memory.content, wire))
        return None

    def _fold(self, node: Node, named: dict[str, Any]) -> Any:
        """An operator without a rule can still be run now, if all that it takes is constant."""

        def constant(item: Any) -> Any:
            if isinstance(item, Formula) or (isinstance(item, Wire) and item.constant is None):
                raise Unmappable
            return item.constant if isinstance(item, Wire) else item

        shares = self.lowering.views.intersection(node.results)
        if "generator" in named or isinstance(node.target, InPlace) or shares:
            raise Unmappable
        results = _call(node.target, node.target, substitute(named, constant))
        leaves = among(results, object)
        return [self.b.tensor(x, node.name) if isinstance(x, Tensor) else x for x in leaves]

    def _require(self, node: Node, first: Any, relation: str, second: Any, text: str) -> None:
        if (failed := _numbers.doubt(self.b, first, relation, second)) is None:
            return
        caller = self.lowering.callers[node]
        who = (
            f"the Python at {node.source}" if caller == relation else f"{caller!r} at {node.source}"
        )
        if relation == "le" and type(second) is int and type(first) is Formula:
            relation = "eq" if is_proven(first, "ge", second) else relation  # as in `not n > 1`
        formulas = [x for x in (first, second) if isinstance(x, Formula)]
        if relation == "eq" and len(formulas) == 1 and len(formulas[0].unknowns()) == 1:
            (unknown,) = formulas[0].unknowns()
            message = f"{who} works only while {first} is {second} ({text})"
            if unknown.is_input_axis:
                message += ", so that size cannot be dynamic"
                message += "; a larger example may take another branch" * (second == 1)
                raise FixedAxis(f"export: {message}", unknown.name)
            warnings.warn(f"export: {message}; the model will refuse others", TracerWarning, 2)
        if formulas and not any(isinstance(x, Wire) for x in (first, second)):
            text = f"{first} {RELATIONS[relation]} {second}"
        self.checks.setdefault(failed.name, (failed, f"{who} needs {text}"))

    def _with_checks(self, outputs: list[Wire]) -> list[Wire]:
        """ONNX has no assertion, but a Gather out of range fails, and gives its node's name."""
        b = self.b
        for failed, text in self.checks.values():
            one = b.op("Gather", b.vector([1]), reshape(failed.to(int64), [1]))
            b.nodes[-1].name = b.new_name(f"check: {text}")
            outputs = [
                reshape(reshape(x, [1])("Expand", one, gives=(1,)), [])
                if x.ndim == 0
                else x("Expand", one, gives=x.shape)
                for x in outputs
            ]
        return outputs


def _checked(wire: Wire, value: Value) -> Wire:
    """A rule that does not give the example's shape would be wrong for every input."""
    pairs = zip(wire.shape, value.shape, strict=False)
    if wire.ndim != len(value.shape) or any(type(a) is int and a != b for a, b in pairs):
        raise Unmappable(f"ONNX would give the shape {wire.shape}, and not {value.shape}")
    return dataclasses.replace(wire, is_number=False)
