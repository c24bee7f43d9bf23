"""Arithmetic on sizes, and the guards on them: settled at export if possible, else in the graph."""

from __future__ import annotations

import dataclasses
import math
import operator
from typing import Any

from tinytensor._cext.dtypes import float64, int64
from tinytensor.jit._graph import ARITHMETIC
from tinytensor.onnx._arranging import floor_divide, reshape
from tinytensor.onnx._builder import Builder, Unmappable, Wire
from tinytensor.onnx._formulas import Formula, is_proven

_INTEGERS = (int, Formula)


def item(wire: Wire) -> Any:
    if not wire.dtype.is_floating_point:
        return wire.builder.integer(wire)
    return dataclasses.replace(reshape(wire, ()).to(float64), is_number=True)


def calculate(b: Builder, name: str, *operands: Any) -> Any:
    """A number is a Python one, a formula for an int, or a 0-d wire for a float."""
    if not any(isinstance(operand, (Formula, Wire)) for operand in operands):
        return ARITHMETIC[name](*operands)
    first, second = operands[0], operands[-1]
    if all(isinstance(operand, _INTEGERS) for operand in operands):
        if name in ("add", "sub", "mul", "neg"):
            return ARITHMETIC[name](*operands)
        if name in ("floor", "ceil", "trunc", "round") and len(operands) == 1:
            return first
        if name in ("floordiv", "mod"):
            quotient = floor_divide(b, first, second)
            return quotient if name == "floordiv" else first - quotient * second
        if name == "pow" and is_proven(second, "ge", 0):
            if isinstance(second, int):
                return math.prod([first] * second)
            return b.integer(b.cast(first, float64)("Pow", second)("Round"))
        if name == "abs":
            return b.integer(b.vector([first])("Abs"), 0)
    x, y = b.cast(first, float64), b.cast(second, float64)
    if name == "trunc":
        return b.integer(x)
    if name in ("floor", "ceil", "round") and len(operands) == 1:
        return b.integer(x(name.title()))
    kinds = {"add": "Add", "sub": "Sub", "mul": "Mul", "truediv": "Div", "pow": "Pow"}
    if name in kinds:
        return item(x(kinds[name], y))
    if name in ("floordiv", "mod"):
        whole = (x / y)("Floor")
        return item(whole if name == "floordiv" else x - whole * y)
    if name in ("neg", "abs"):
        return item(x(name.title()))
    raise Unmappable("ONNX cannot do it to a dynamic size")


def doubt(b: Builder, first: Any, relation: str, second: Any) -> Wire | None:
    """A 0-d wire that is true when the relation fails, or None if it never does."""
    if not any(isinstance(operand, (Formula, Wire)) for operand in (first, second)):
        return None  # these are the example's own numbers
    exact = isinstance(first, _INTEGERS) and isinstance(second, _INTEGERS)
    if exact and is_proven(first, relation, second):
        return None
    x, y = (b.cast(operand, int64 if exact else float64) for operand in (first, second))
    if relation in ("eq", "ne"):
        return ~x.equals(y) if relation == "eq" else x.equals(y)
    return ~getattr(operator, relation)(x, y)
