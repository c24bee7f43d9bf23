"""Adds nodes to an ONNX graph, and knows each result's dtype and shape as it goes."""

from __future__ import annotations

import collections
import dataclasses
import math
from collections.abc import Iterable, Sequence
from typing import Any

import onnx
from onnx import TensorProto, helper

import tinytensor
from tinytensor._cext.dtypes import BY_NAME, DType, bool_, int32, int64
from tinytensor._tensor import Tensor
from tinytensor.jit._graph import among
from tinytensor.onnx._formulas import Formula, Length, Unknown, bounds, formula_of

_CODES = {"float32": "FLOAT", "float64": "DOUBLE"} | {
    name: name.upper()
    for name in "bool uint8 int8 int16 int32 int64 uint16 uint32 uint64 float16 bfloat16".split()  # noqa: SIM905
}
ONNX_TYPES = {BY_NAME[name]: getattr(TensorProto, code) for name, code in _CODES.items()}
_DTYPES = {code: dtype for dtype, code in ONNX_TYPES.items()}
_MAY_GIVE_NOTHING = {"NonZero", "Range", "Slice", "Pad"}


class Unmappable(Exception):
    """The operator has a rule, which cannot write this call. The text says why."""


def _infix(kind: str, reflected: bool = False) -> Any:
    def apply(self: Wire, other: Any) -> Wire:
        return self.builder.op(kind, *((other, self) if reflected else (self, other)))

    return apply


@dataclasses.dataclass(eq=False)
class Wire:
    """A tensor in the ONNX graph. A number beside it in a sum or the like takes its dtype."""

    builder: Builder
    name: str
    dtype: DType
    shape: tuple[Length, ...]
    constant: Tensor | None = None
    is_number: bool = False  # a Python float that was worked out from sizes

    __add__, __sub__, __mul__, __truediv__ = map(_infix, ("Add", "Sub", "Mul", "Div"))
    __radd__, __rsub__ = _infix("Add", True), _infix("Sub", True)
    __rmul__, __rtruediv__ = _infix("Mul", True), _infix("Div", True)
    __lt__, __gt__, __and__, __or__ = map(_infix, ("Less", "Greater", "And", "Or"))
    equals = _infix("Equal")

    def __neg__(self) -> Wire:
        return self.builder.op("Neg", self)

    def __invert__(self) -> Wire:
        return self.builder.op("Not", self)

    def __call__(self, kind: str, *others: Any, **options: Any) -> Any:
        """`x("Exp")` is the node with `x` as its first input."""
        return self.builder.op(kind, self, *others, **options)

    def __ge__(self, other: Any) -> Wire:
        if self.builder.opset < 12:
            return (self > other) | self.equals(other)
        return self("GreaterOrEqual", other)

    def __le__(self, other: Any) -> Wire:
        return self.builder.cast(other, self.dtype) >= self

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def to(self, dtype: DType) -> Wire:
        return self.builder.cast(self, dtype)


def onnx_type(dtype: DType) -> int:
    if dtype not in ONNX_TYPES:
        raise Unmappable(f"ONNX has no arithmetic on {dtype._name}")
    return ONNX_TYPES[dtype]


def as_proto(tensor: Tensor, name: str) -> TensorProto:
    packed = tensor.detach().cpu().clone(memory_format=tinytensor.contiguous_format)
    data = packed.view(-1).view(tinytensor.uint8).numpy().tobytes() if packed.numel() else b""
    return TensorProto(
        name=name, data_type=onnx_type(tensor.dtype), dims=tensor.shape, raw_data=data
    )


def _is_one(wire: Any) -> bool:
    return wire.constant is not None and wire.constant.numel() == 1 and wire.constant.item() == 1


class Builder:
    def __init__(self, opset: int, folds: bool, reserved: Iterable[str]) -> None:
        self.opset, self.folds = opset, folds
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, Tensor] = {}
        self.weights: set[str] = set()  # the constants that are parameters or buffers
        self.wires: list[Wire] = []
        self.formulas: dict[str, Formula] = {}  # by the text that stands for each in a shape
        self.scope = ""  # the submodule that the next nodes belong to
        self.dtype: Any = None  # of the result of the call that is being translated
        self.count = 1  # how many results that has
        self._taken = collections.Counter(reserved)
        self._made: dict[Any, Any] = {}  # the same node or small constant is added only once

    def new_name(self, stem: str) -> str:
        name = stem
        while self._taken[name]:
            name = f"{stem}_{self._taken[stem]}"
            self._taken[stem] += 1
        self._taken[name] = 1
        return name

    # Constants and sizes.

    def tensor(self, tensor: Tensor, name: str = "constant", is_weight: bool = False) -> Wire:
        onnx_type(tensor.dtype)
        name = self.new_name(name)
        self.constants[name] = tensor
        self.weights |= {name} if is_weight else set()
        return Wire(self, name, tensor.dtype, tuple(tensor.shape), tensor)

    def literal(self, numbers: Any, dtype: DType = int64) -> Wire:
        key = (repr(numbers), dtype)
        if key not in self._made:
            exact = None if isinstance(numbers, int) else tinytensor.float64
            exact = dtype if isinstance(numbers, list) else exact
            tensor = tinytensor.tensor(numbers, dtype=exact, device="cpu").to(dtype)
            self._made[key] = self.tensor(tensor)
        return self._made[key]

    def cast(self, value: Any, dtype: DType) -> Wire:
        """A wire, a number or a formula as a wire of this dtype."""
        if isinstance(value, Formula):
            value = self.op("Squeeze", self.vector([value]), axes=[0])
        if isinstance(value, complex):
            raise Unmappable("ONNX has no arithmetic on complex numbers")
        if not isinstance(value, Wire):
            return self.literal(value, dtype)
        return value if value.dtype is dtype else self.op("Cast", value, to=onnx_type(dtype))

    def vector(self, lengths: Sequence[Length]) -> Wire:
        if not any(isinstance(length, Formula) for length in lengths):
            return self.literal([int(length) for length in lengths])  # type: ignore[arg-type]
        parts = [self._evaluate(x) if isinstance(x, Formula) else self.vector([x]) for x in lengths]
        return parts[0] if len(parts) == 1 else self.op("Concat", *parts, axis=0)

    def _evaluate(self, formula: Formula) -> Wire:
        total = None
        for product, factor in formula.terms:
            term, *others = [unknown.fetch() for unknown in product] or [self.vector([factor])]
            for other in [*others, *[factor] * (bool(product) and factor != 1)]:
                term = term * other
            total = term if total is None else total + term
        assert total is not None
        return total

    def size_of(self, wire: Wire, axis: int) -> Wire:
        return self.op("Gather", self.op("Shape", wire), self.vector([axis]))

    def integer(self, wire: Wire, low: float = -math.inf, name: str | None = None) -> Formula:
        """The only element of a wire, as an unknown."""
        vector = self.op("Reshape", wire.to(int64), self.vector([1]), gives=(1,))
        vector = wire.to(int64) if wire.shape == (1,) else vector
        return formula_of(Unknown(name or f"item({wire.name})", low, math.inf, lambda: vector))

    # Nodes.

    def type_of(self, wire: Wire) -> onnx.TypeProto:
        self.formulas.update({str(size): size for size in wire.shape if isinstance(size, Formula)})
        shape = [str(size) if isinstance(size, Formula) else size for size in wire.shape]
        return helper.make_tensor_type_proto(onnx_type(wire.dtype), shape)

    def _schema(self, kind: str) -> Any:
        if not onnx.defs.has(kind, self.opset):
            first = next(n for n in range(self.opset, 99) if onnx.defs.has(kind, n))
            raise Unmappable(f"{kind} needs opset_version={first}")
        return onnx.defs.get_schema(kind, self.opset)

    def op(
        self, kind: str, *inputs: Any, gives: Any = None, outputs: int | None = None, **options: Any
    ) -> Any:
        """One node's result, or a list of `outputs` results.

        Each option is an attribute or an input, whichever this opset makes it. `gives` is the
        result's shape, or a list of them, where ONNX cannot infer it; None in it is unknown.
        """
        schema = self._schema(kind)
        dtype: Any = next((x.dtype for x in inputs if isinstance(x, Wire)), None)
        wires = [x if x is None or isinstance(x, Wire) else self.cast(x, dtype) for x in inputs]
        for place, formal in enumerate(schema.inputs):
            if (value := options.pop(formal.name, None)) is not None:
                wires += [None] * (place + 1 - len(wires))
                wires[place] = value if isinstance(value, Wire) else self.vector(value)
        for option, value in options.items():
            if among(value, Formula):
                raise Unmappable(f"{kind} cannot have a dynamic {option!r}")
            if value is not None and option not in schema.attributes:
                raise Unmappable(f"{kind} with this {option!r} needs a later opset_version")
        if kind == "Div" and dtype in (int32, int64) and _is_one(wires[0]):
            # onnxruntime turns (1 / x) * y into y / x, which is wrong for integers.
            wires = [self.tensor(-wires[0].constant), -wires[1]]  # type: ignore[union-attr,operator]
        while wires and wires[-1] is None:  # onnxruntime crashes on some such
            wires.pop()
        names = ["" if wire is None else wire.name for wire in wires]
        key = (kind, *names, repr(options), outputs)
        if key not in self._made or kind.startswith("Random"):
            name = self.new_name(f"{self.scope}/{kind}".lstrip("/"))
            results = [self.new_name(f"{name}:{place}") for place in range(outputs or 1)]
            node = helper.make_node(kind, names, results, name, **options)
            shapes = gives if isinstance(gives, list) else [gives] * len(results)
            self._made[key] = self._results(schema, node, list(filter(None, wires)), shapes)
            self.nodes.append(node)
            self.wires += self._made[key]
        return self._made[key] if outputs else self._made[key][0]

    def _results(self, schema: Any, node: Any, inputs: list[Wire], shapes: Any) -> list[Wire]:
        data = {
            wire.name: as_proto(wire.constant, wire.name)
            for wire in inputs
            if wire.constant is not None and wire.constant.numel() <= 64 and wire.ndim <= 1
        }
        types = {wire.name: self.type_of(wire) for wire in inputs}
        imports = [helper.make_opsetid("", self.opset)]
        try:
            inferred = onnx.shape_inference.infer_node_outputs(
                schema, node, types, data, None, imports
            )
        except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
            raise Unmappable(f"ONNX's {node.op_type} refuses it: {error}") from None
        never_empty = all(bounds(size)[0] > 0 for wire in inputs for size in wire.shape)
        low = int(never_empty and node.op_type not in _MAY_GIVE_NOTHING)
        results = []
        for name, shape in zip(node.output, shapes, strict=True):
            found = inferred[name].tensor_type
            if shape is None and not found.HasField("shape"):
                raise Unmappable(f"the rank of what {node.op_type} gives is unknown")
            if shape is None:
                shape = [
                    dim.dim_value if dim.HasField("dim_value") else self.formulas.get(dim.dim_param)
                    for dim in found.shape.dim
                ]
            wire = Wire(self, name, _DTYPES[found.elem_type], ())
            wire.shape = tuple(
                self._unknown_size(wire, axis, low) if size is None else size
                for axis, size in enumerate(shape)
            )
            results.append(wire)
        return results

    def _unknown_size(self, wire: Wire, axis: int, low: int) -> Formula:
        name = self.new_name("size")
        return formula_of(Unknown(name, low, math.inf, lambda: self.size_of(wire, axis)))

    def where(self, condition: Wire, chosen: Any, other: Any) -> Wire:
        dtype = next((x.dtype for x in (chosen, other) if isinstance(x, Wire)), self.dtype)
        chosen, other = self.cast(chosen, dtype), self.cast(other, dtype)
        if dtype is bool_:  # runtimes have no Where for it
            return (condition & chosen) | (~condition & other)
        return self.op("Where", condition, chosen, other)
