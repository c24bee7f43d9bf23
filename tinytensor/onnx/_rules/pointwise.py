"""Rules for the operators that work on each element."""

from __future__ import annotations

import functools
import inspect
import math
import operator
from collections.abc import Callable
from typing import Any

import tinytensor
from tinytensor._cext.dtypes import DType, bool_, int64
from tinytensor._cext.pointwise import common_dtype
from tinytensor.onnx._builder import Builder, Unmappable, Wire
from tinytensor.onnx._formulas import Formula
from tinytensor.onnx._rules.table import Operand, computing, rule


def _formula(names: str, formula: Callable[..., Wire]) -> None:
    """The formula's parameters are the operator's, all as wires of the result's dtype."""

    def write(b: Builder, **named: Operand) -> Wire:
        return formula(**{name: b.cast(x, computing(b.dtype)) for name, x in named.items()})

    parameters = inspect.signature(formula).parameters.values()
    builder = inspect.Parameter("b", inspect.Parameter.POSITIONAL_ONLY)
    write.__signature__ = inspect.Signature([builder, *parameters])  # type: ignore[attr-defined]
    rule(names)(write)


def _where(condition: Wire, chosen: Operand, other: Operand) -> Wire:
    return condition.builder.where(condition, chosen, other)


def _truncated(x: Wire) -> Wire:
    return _where(x < 0, x("Ceil"), x("Floor")) if x.dtype.is_floating_point else x


def _rounding(kind: str) -> Callable[[Wire], Wire]:
    return lambda input: input(kind) if input.dtype.is_floating_point else input


def _is_nan(x: Wire) -> Wire:
    return x("IsNaN") if x.dtype.is_floating_point else x < x


def _is_negative(x: Wire) -> Wire:
    return (x < 0) | (1 / x < 0) if x.dtype.is_floating_point else x < 0  # also -0.0


def _log1p(x: Wire) -> Wire:
    """Dividing by what was really added to 1 undoes the rounding of the sum (Kahan's formula)."""
    total = x + 1
    corrected = total("Log") * (x / (total - 1))
    return _where(total.equals(1) | (x > 1e30) & total.equals(math.inf), x, corrected)


def _expm1(x: Wire) -> Wire:
    return _where(x("Abs") < 1, (x / 2)("Tanh") * (x("Exp") + 1), x("Exp") - 1)


def _remainder(x: Wire, y: Wire) -> Wire:
    if not x.dtype.is_floating_point:
        return x("Mod", y)
    rest = x("Mod", y, fmod=1)
    return _where(~rest.equals(0) & (rest < 0)("Xor", y < 0), rest + y, rest)


def _floor_divide(x: Wire, y: Wire) -> Wire:
    quotient = (x - _remainder(x, y)) / y
    if not x.dtype.is_floating_point:
        return quotient
    return _where(y.equals(0), x / y, quotient("Round"))


def _atan2(y: Wire, x: Wire) -> Wire:
    is_even = y("Abs").equals(x("Abs"))  # as for two zeros or two infinities, which cannot divide
    angle = _where(is_even, y("Abs")("Sign") * (math.pi / 4), (y / x)("Abs")("Atan"))
    angle = _where(_is_negative(x), math.pi - angle, angle)
    return _where(_is_negative(y), -angle, angle)


def _hypot(x: Wire, y: Wire) -> Wire:
    large, small = x("Abs")("Max", y("Abs")), x("Abs")("Min", y("Abs"))
    ratio = _where(large.equals(small), 1, small / large)
    return large * (ratio * ratio + 1)("Sqrt")


def _logaddexp(x: Wire, y: Wire) -> Wire:
    gap = _where(x.equals(y), 0, -(x - y)("Abs"))
    return x("Max", y) + gap("Softplus")


def _times_unless_zero(x: Wire, factor: Wire, of: Wire) -> Wire:
    return _where(x.equals(0) & ~_is_nan(of), 0, x * factor)


for _kind in """Abs Neg Sqrt Exp Log Reciprocal Sigmoid Tanh Erf Sin Cos Tan Asin Acos Atan Sinh
    Cosh Asinh Acosh Atanh Selu""".split():  # noqa: SIM905
    _formula(_kind.lower(), functools.partial(lambda kind, input: input(kind), _kind))

_FORMULAS: dict[str, Callable[..., Wire]] = {
    "mul": lambda input, other: input * other,
    "_product": lambda first, second, factor: first * second * factor,
    "true_divide": lambda input, other: input / other,
    "addcmul": lambda input, tensor1, tensor2, value: input + tensor1 * tensor2 * value,
    "addcdiv": lambda input, tensor1, tensor2, value: input + tensor1 / tensor2 * value,
    "lerp": lambda input, end, weight: input + (end - input) * weight,
    "floor_divide": lambda input, other: _floor_divide(input, other),
    "remainder": lambda input, other: _remainder(input, other),
    "fmod": lambda input, other: input("Mod", other, fmod=1),
    "pow": lambda input, exponent: input("Pow", exponent),
    "square": lambda input: input * input,
    "rsqrt": lambda input: input("Sqrt")("Reciprocal"),
    "exp2": lambda input: input.builder.op("Pow", 2, input),
    "expm1": lambda input: _expm1(input),
    "log2": lambda input: input("Log") / math.log(2),
    "log10": lambda input: input("Log") / math.log(10),
    "log1p": lambda input: _log1p(input),
    "logaddexp": lambda input, other: _logaddexp(input, other),
    "logaddexp2": lambda input, other: (
        _logaddexp(input * math.log(2), other * math.log(2)) / math.log(2)
    ),
    "xlogy": lambda input, other: _times_unless_zero(input, other("Log"), other),
    "xlog1py": lambda input, other: _times_unless_zero(input, _log1p(other), other),
    "erfc": lambda input: 1 - input("Erf"),
    "ndtr": lambda input: ((input * math.sqrt(0.5))("Erf") + 1) / 2,
    "sinc": lambda input: _where(input.equals(0), 1, (input * math.pi)("Sin") / (input * math.pi)),
    "atan2": lambda input, other: _atan2(input, other),
    "hypot": lambda input, other: _hypot(input, other),
    "deg2rad": lambda input: input * (math.pi / 180),
    "rad2deg": lambda input: input * (180 / math.pi),
    "sign sgn": lambda input: _where(_is_nan(input), 0, input("Sign")),
    "copysign": lambda input, other: _where(_is_negative(other), -input("Abs"), input("Abs")),
    "heaviside": lambda input, values: _where(input.equals(0), values, (input > 0).to(input.dtype)),
    "floor": _rounding("Floor"),
    "ceil": _rounding("Ceil"),
    "trunc": lambda input: _truncated(input),
    "frac": lambda input: input - _truncated(input),
    "maximum": lambda input, other: input("Max", other),
    "minimum": lambda input, other: input("Min", other),
    "fmax": lambda input, other: _where(_is_nan(input) | (other > input), other, input),
    "fmin": lambda input, other: _where(_is_nan(input) | (other < input), other, input),
    "clamp_min": lambda input, min: input("Max", min),
    "clamp_max": lambda input, max: input("Min", max),
    "relu": lambda input: input("Relu") if input.dtype.is_floating_point else input("Max", 0),
    "threshold": lambda input, threshold, value: _where(input <= threshold, value, input),
    "hardtanh": lambda input, min_val, max_val: input("Clip", min_val, max_val),
    "silu": lambda input: input * input("Sigmoid"),
    "logsigmoid": lambda input: -(-input)("Softplus"),
    "hardsigmoid _hardsigmoid": lambda input: input("HardSigmoid", alpha=1 / 6),
    "hardshrink": lambda input, lambd: _where(input("Abs") <= lambd, 0, input),
    "softshrink": lambda input, lambd: input - input("Clip", -lambd, lambd),
    "_prelu": lambda input, slope: input("PRelu", slope),
    "_leak": lambda input, slope, incoming: _where(input > 0, incoming, incoming * slope),
}
for _names, _each in _FORMULAS.items():
    _formula(_names, _each)


def _operands(b: Builder, *operands: Operand) -> list[Wire]:
    return [b.cast(operand, computing(b.dtype)) for operand in operands]


@rule("add")
def _add(b: Builder, input: Operand, other: Operand, alpha: Operand) -> Wire:
    x, y, factor = _operands(b, input, other, alpha)
    return x + (y if alpha == 1 else y * factor)


@rule("sub")
def _sub(b: Builder, input: Operand, other: Operand, alpha: Operand) -> Wire:
    x, y, factor = _operands(b, input, other, alpha)
    return x - (y if alpha == 1 else y * factor)


@rule("div")
def _div(b: Builder, input: Operand, other: Operand, rounding_mode: str | None) -> Wire:
    x, y = _operands(b, input, other)
    if rounding_mode == "floor":
        return _floor_divide(x, y)
    return x / y if rounding_mode is None else _truncated(x / y)


@rule("round")
def _round(b: Builder, input: Wire, decimals: int) -> Wire:
    if not input.dtype.is_floating_point:
        return input
    return (input * 10.0**decimals)("Round") / 10.0**decimals if decimals else input("Round")


@rule("clamp")
def _clamp(b: Builder, input: Wire, min: Operand, max: Operand) -> Wire:
    (x,), limits = _operands(b, input), {"Max": min, "Min": max}
    if all(isinstance(limit, (int, float)) for limit in (min, max)) and min <= max:
        return x("Clip", min, max)
    for kind, limit in limits.items():
        x = x if limit is None else x(kind, *_operands(b, limit))
    return x


@rule("logit")
def _logit(b: Builder, input: Wire, eps: float | None) -> Wire:
    x = input.to(b.dtype) if eps is None else _clamp(b, input, eps, 1 - eps)
    return (x / (1 - x))("Log")


@rule("nan_to_num")
def _nan_to_num(b: Builder, input: Wire, nan: Any, posinf: Any, neginf: Any) -> Wire:
    if not input.dtype.is_floating_point:
        return input
    largest = tinytensor.finfo(input.dtype).max
    x = b.where(input("IsNaN"), nan or 0, input)
    x = b.where(input.equals(math.inf), largest if posinf is None else posinf, x)
    return b.where(input.equals(-math.inf), -largest if neginf is None else neginf, x)


@rule(
    "where",
    when=lambda named: (
        isinstance(named.get("input"), tinytensor.Tensor) or named.get("other") is not None
    ),
)
def _choose(b: Builder, condition: Wire, input: Operand, other: Operand) -> Wire:
    return b.where(condition.to(bool_), *_operands(b, input, other))


@rule("masked_fill")
def _masked_fill(b: Builder, input: Wire, mask: Wire, value: Operand) -> Wire:
    return _choose(b, mask, value, input)


# Activations with options.


@rule("gelu")
def _gelu(b: Builder, input: Wire, approximate: str) -> Wire:
    if b.opset >= 20:
        return input("Gelu", approximate=approximate)
    if approximate == "none":
        return input * ((input / math.sqrt(2))("Erf") + 1) * 0.5
    inner = (input + input * input * input * 0.044715) * math.sqrt(2 / math.pi)
    return input * (inner("Tanh") + 1) * 0.5


@rule("softplus")
def _softplus(b: Builder, input: Wire, beta: float, threshold: float) -> Wire:
    if beta == 1 and threshold >= 20:  # beyond 20 the curve is the line, to within rounding
        return input("Softplus")
    return b.where(input * beta > threshold, input, (input * beta)("Softplus") / beta)


@rule("leaky_relu")
def _leaky_relu(b: Builder, input: Wire, negative_slope: float) -> Wire:
    return input("LeakyRelu", alpha=float(negative_slope))


@rule("elu")
def _elu(b: Builder, input: Wire, alpha: float, scale: float, input_scale: float) -> Wire:
    if scale == 1 == input_scale:
        return input("Elu", alpha=float(alpha))
    return b.where(input > 0, input, _expm1(input * input_scale) * alpha) * scale


@rule("celu")
def _celu(b: Builder, input: Wire, alpha: float) -> Wire:
    return _elu(b, input, alpha, 1, 1 / alpha)


@rule("hardswish")
def _hardswish(b: Builder, input: Wire) -> Wire:
    return input("HardSwish") if b.opset >= 14 else input * input("HardSigmoid", alpha=1 / 6)


# Comparisons and logic.


def promoted(*operands: Operand) -> DType:
    def model(x: Operand) -> Any:
        if not isinstance(x, Wire):
            return 1 if isinstance(x, Formula) else x
        return 1.0 if x.is_number else tinytensor.empty([1] * x.ndim, dtype=x.dtype, device="meta")

    return common_dtype(tuple(map(model, operands)))


def _comparison(name: str) -> Callable[..., Wire]:
    def compare(b: Builder, input: Operand, other: Operand) -> Wire:
        dtype = computing(promoted(input, other))
        x, y = b.cast(input, dtype), b.cast(other, dtype)
        if name in ("eq", "ne"):
            return x.equals(y) if name == "eq" else ~x.equals(y)
        return getattr(operator, name)(x, y)

    return compare


def _logic(kind: str, on_bits: bool) -> Callable[..., Wire]:
    def combine(b: Builder, input: Operand, other: Operand = None) -> Wire:
        dtype = b.dtype if on_bits else bool_
        wires = [b.cast(x, dtype) for x in (input, other) if x is not None]
        return b.op(kind if dtype is bool_ else f"Bitwise{kind}", *wires)

    return combine


def _test(test: Callable[[Wire], Wire]) -> Callable[..., Wire]:
    return lambda b, input: test(
        input if input.dtype.is_floating_point else input.to(tinytensor.float32)
    )


for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    rule(_name)(_comparison(_name))
for _kind in ("And", "Or", "Xor", "Not"):
    rule(f"logical_{_kind.lower()}")(_logic(_kind, False))
    rule(f"bitwise_{_kind.lower()}")(_logic(_kind, True))
rule("isnan")(_test(_is_nan))
rule("isinf")(_test(lambda x: x("Abs").equals(math.inf)))
rule("isposinf")(_test(lambda x: x.equals(math.inf)))
rule("isneginf")(_test(lambda x: x.equals(-math.inf)))
rule("isfinite")(_test(lambda x: x("Abs") < math.inf))
rule("signbit")(_test(_is_negative))


@rule("isclose")
def _isclose(
    b: Builder, input: Wire, other: Wire, rtol: float, atol: float, equal_nan: bool
) -> Wire:
    x, y = (z if z.dtype.is_floating_point else z.to(tinytensor.float64) for z in (input, other))
    gap = (x - y)("Abs")
    close = x.equals(y) | (gap <= y("Abs") * rtol + atol) & (gap < math.inf)
    return close | x("IsNaN") & y("IsNaN") if equal_nan else close


def _shift(leftwards: bool) -> Callable[..., Wire]:
    def shift(b: Builder, input: Operand, other: Operand) -> Wire:
        if not isinstance(other, int) or not 0 <= other < 8 * b.dtype.itemsize - 1:
            raise Unmappable("ONNX shifts signed integers only by a constant")
        x, factor = b.cast(input, int64), b.cast(2**other, int64)
        return x * factor if leftwards else _floor_divide(x, factor)

    return shift


rule("bitwise_left_shift")(_shift(True))
rule("bitwise_right_shift")(_shift(False))
