"""What each name that `Backend.map` can be given means."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tinytensor.devices.reference.arrays import Array

_erf = np.vectorize(math.erf, otypes=[float])
_erfc = np.vectorize(math.erfc, otypes=[float])
_GELU_RATE, _GELU_CUBIC = math.sqrt(8 / math.pi), 0.044715
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730)  # B2, B4, ...


def _dividing(name: str, function: Callable[[Array, Array], Any]) -> Callable[..., Any]:
    def divide(a: Array, b: Array) -> Any:
        a, b = np.broadcast_arrays(a, b)
        if b.dtype.kind in "iu" and not b.all():
            raise RuntimeError(f"{name}: ZeroDivisionError: an integer was divided by zero")
        return function(a, b)

    return divide


def _pow(a: Array, b: Array) -> Any:
    if a.dtype.kind != "i":
        return np.power(a, b)
    return np.where(b >= 0, np.power(a, np.maximum(b, 0)), np.power(a, b & 1) * (abs(a) == 1))


def _sign(a: Array) -> Any:
    if a.dtype.kind == "c":
        return np.where(a == 0, 0, a / abs(a))
    return (a > 0).astype(np.int8) - (a < 0)


def _complex(a: Array, b: Array) -> Array:
    result = np.empty(np.broadcast_shapes(a.shape, b.shape), a.dtype)
    result.real, result.imag = a.real, b.real
    return result


def _log1p(a: Array) -> Any:
    if a.dtype.kind != "c":
        return np.log1p(a)
    x, y = a.real, a.imag
    near_zero = np.log1p(x * (2 + x) + y * y) / 2 + 1j * np.arctan2(y, 1 + x)
    return np.where(abs(a) < 0.5, near_zero, np.log(1 + a))


def _logaddexp(a: Array, b: Array) -> Any:
    if a.dtype.kind != "c":
        return np.logaddexp(a, b)
    high, low = np.where(a.real < b.real, b, a), np.where(a.real < b.real, a, b)
    return np.where(low.real == -np.inf, high, high + _log1p(np.exp(low - high)))


def _erfinv(a: Array) -> Any:
    """Newton's method, from below the root: erf is concave there, so no step overshoots."""
    size = abs(a).astype(float)
    x = np.sqrt(-np.log1p(-size * size) * math.pi / 4)
    for _ in range(12):
        miss = np.where(size < 0.5, size - _erf(x), _erfc(x) - (1 - size))
        x = x + miss * np.exp(x * x) * math.sqrt(math.pi) / 2
    return np.copysign(np.where(size == 1, np.inf, x), a)


def _lgamma(a: float) -> float:
    try:
        return math.lgamma(a)
    except (ValueError, OverflowError):  # a pole, or too large
        return math.inf


def _digamma(a: Array) -> Any:
    """Stirling's series at x + 12, less the steps that lead there. Negative numbers reflect."""
    x = np.where(a < 0, 1 - a.astype(float), a)
    far = x + 12
    series = sum(number / (2 * k) * far ** (-2 * k) for k, number in enumerate(_BERNOULLI, 1))
    value = np.log(far) - 0.5 / far - series - sum(1 / (x + step) for step in range(12))
    turn = np.where(a == np.rint(a), np.nan, math.pi * (a.astype(float) - np.rint(a)))
    return np.where(a < 0, value - math.pi / np.tan(turn), np.where(a == 0, -1 / a, value))


def _trigamma(a: Array) -> Any:
    x = np.where(a < 0, 1 - a.astype(float), a)
    far = x + 12
    series = sum(number * far ** (-2 * k) for k, number in enumerate(_BERNOULLI, 1))
    value = (1 + 0.5 / far + series) / far + sum((x + step) ** -2 for step in range(12))
    turn = math.pi * (a.astype(float) - np.rint(a))
    return np.where(a < 0, (math.pi / np.sin(turn)) ** 2 - value, value)


def _sigmoid(a: Array) -> Any:
    if a.dtype.kind == "c":
        return 1 / (1 + np.exp(-a))
    return np.exp(np.minimum(a, 0)) / (1 + np.exp(-abs(a)))


def _gated(a: Array, gate: Array) -> Any:
    """`a * gate`, where a closed gate stops even an infinity."""
    return np.where(gate == 0, 0, a * gate)


def _normal_cdf(a: Array) -> Any:
    return _erfc(-a.astype(float) / math.sqrt(2)) / 2


def _gelu_logit(a: Array) -> Any:
    return _GELU_RATE * a * (1 + _GELU_CUBIC * a * a)


def _gated_slope(a: Array, logit: Array, rise: Any) -> Any:
    """The slope of `a * sigmoid(logit)`, where `rise` is that of `logit`."""
    return _sigmoid(logit) + _gated(a * rise, _sigmoid(logit) * _sigmoid(-logit))


MAPS: dict[str, Callable[..., Any]] = {
    # Arithmetic.
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "neg": np.negative,
    "abs": np.abs,
    "sign": _sign,
    "copysign": np.copysign,
    "add_scaled": lambda a, b, scale: a + scale * b,
    "add_product": lambda a, b, c, scale: a + scale * b * c,
    "add_quotient": lambda a, b, c, scale: a + scale * b / c,
    "lerp": lambda a, b, w: np.where(abs(w) < 0.5, a + w * (b - a), b - (1 - w) * (b - a)),
    "conj": np.conj,
    "complex": _complex,
    # Rounding.
    "floor_divide": _dividing("floor_divide", np.floor_divide),
    "trunc_divide": _dividing("trunc_divide", lambda a, b: (a - np.fmod(a, b)) // b),  # integers
    "remainder": _dividing("remainder", np.remainder),
    "fmod": _dividing("fmod", np.fmod),
    "round": np.rint,
    **{name: getattr(np, name) for name in ("floor", "ceil", "trunc")},
    "gcd": np.gcd,  # integers
    "binary_exponent": lambda a: np.where(np.isfinite(a), np.frexp(a)[1], 0),
    "ldexp": lambda a, b: np.ldexp(a, np.clip(b, -4096, 4096).astype(np.int32)),  # b is whole
    # Powers, logarithms and angles.
    "pow": _pow,
    "sqrt": np.sqrt,
    "rsqrt": lambda a: 1 / np.sqrt(a),
    "log1p": _log1p,
    "logaddexp": _logaddexp,
    "xlogy": lambda a, b: np.where((a == 0) & (b == b), 0, a * np.log(b)),
    **{name: getattr(np, name) for name in ("exp", "exp2", "expm1", "log", "log2", "log10")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "hypot")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "tan2")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sinh", "cosh", "tanh")},
    "erf": _erf,
    "erfc": _erfc,
    "erfinv": _erfinv,
    "lgamma": np.vectorize(_lgamma, otypes=[float]),
    "digamma": _digamma,
    "trigamma": _trigamma,
    # Comparing and choosing.
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "clamp": lambda a, low, high: np.minimum(np.maximum(a, low), high),
    "where": np.where,
    # Bits.
    **{name: getattr(np, f"bitwise_{name}") for name in ("and", "or", "xor")},
    "left_shift": np.left_shift,
    "right_shift": np.right_shift,
    # Activations, and their slopes times an incoming gradient.
    "threshold": lambda a, limit, kept, other: np.where(a <= limit, other, kept),
    "window": lambda a, low, high, kept: np.where((a <= low) | (a >= high), 0, kept),
    "leak": lambda a, slope, kept: np.where(a > 0, kept, kept * slope),
    "elu": lambda a, gain, depth, rate: np.where(a > 0, gain * a, depth * np.expm1(rate * a)),
    "hardswish": lambda a: a * np.clip(a + 3, 0, 6) / 6,
    "softplus": lambda a, beta, limit: np.where(
        beta * a > limit, a, np.logaddexp(beta * a, 0) / beta
    ),
    "sigmoid": _sigmoid,
    "silu": lambda a: _gated(a, _sigmoid(a)),
    "gelu": lambda a: _gated(a, _normal_cdf(a)),
    "gelu_tanh": lambda a: _gated(a, _sigmoid(_gelu_logit(a))),
    "sigmoid_backward": lambda y, grad: grad * np.conj((1 - y) * y),
    "tanh_backward": lambda y, grad: grad * np.conj(1 - y * y),
    "hardswish_backward": lambda a, grad: np.where(
        a <= -3, 0, np.where(a < 3, grad * (a / 3 + 0.5), grad)
    ),
    "silu_backward": lambda a, grad: grad * _gated_slope(a, a, 1),
    "gelu_backward": lambda a, grad: (
        grad * (_normal_cdf(a) + _gated(a, np.exp(-a * a / 2)) / math.sqrt(2 * math.pi))
    ),
    "gelu_tanh_backward": lambda a, grad: (
        grad * _gated_slope(a, _gelu_logit(a), _GELU_RATE * (1 + 3 * _GELU_CUBIC * a * a))
    ),
}
