"""Powers, roots, exponentials, logarithms and the error function."""

from __future__ import annotations

import math

from tinytensor._cext import dtypes
from tinytensor._cext.pointwise import common_dtype, kernel
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Operand
from tinytensor.operators._operands import (
    ALL_FORMS,
    check_has_tensor,
    check_holds,
    conjugate,
    flat,
    is_inexact,
    lead,
    like,
)
from tinytensor.operators.arithmetic import product
from tinytensor.operators.declare import (
    COMPLEXES,
    FLOATS,
    FUNCTION,
    METHOD,
    REALS,
    TO_FLOAT,
    infix,
    pointwise,
)

_ERF_SLOPE = 2 / math.sqrt(math.pi)  # at 0


@pointwise()
def pow(input: Operand, exponent: Operand) -> Tensor:
    """Each element of `input` raised to the power of `exponent`."""
    dtype = common_dtype((input, exponent))
    if isinstance(exponent, Tensor):
        if dtype is dtypes.bool_:
            raise NotImplementedError("pow: is not defined for two bool operands")
        return kernel("pow", input, exponent, row_major=not isinstance(input, Tensor))
    if not isinstance(input, Tensor):
        raise TypeError("pow: 'input' or 'exponent' must be a tensor")
    if type(exponent) is int and exponent < 0 and not is_inexact(input.dtype):
        raise RuntimeError(f"pow: an integer tensor has no power {exponent}; convert it to float")
    if exponent == 2:
        return kernel("mul", input, input, dtype=dtype)
    if exponent == 3:
        return kernel("add_product", -0.0, input, input, input, dtype=dtype)
    if exponent == 1:
        return kernel("add", input, -0.0, dtype=dtype)
    if exponent == 0.5 or exponent == -0.5:
        return kernel("sqrt" if exponent == 0.5 else "rsqrt", input, dtype=dtype)
    if exponent == -1:
        return kernel("div", 1, input, dtype=dtype)
    if exponent == -2 and dtype is input.dtype and dtype.itemsize > 2:
        return kernel("div", 1, input * input, dtype=dtype)
    if not is_inexact(dtype):
        check_holds("pow", dtype, exponent)
    return kernel("pow", input, exponent)


def _pow_base_gradient(grad: Tensor, input: Tensor, exponent: Operand) -> Tensor:
    if isinstance(exponent, Tensor):
        exponent = like(exponent, grad)
        # x^0 is flat even at x = 0, where the formula gives 0 * inf.
        slope = (exponent * pow(input, exponent - 1)).masked_fill(exponent == 0, 0)
        return grad * conjugate(slope)
    if exponent == 0:
        return flat(grad)
    lowered = input if exponent == 2 else pow(input, exponent - 1)
    return product(grad, conjugate(lowered), exponent.conjugate())


def _pow_exponent_gradient(
    grad: Tensor, input: Operand, exponent: Tensor, result: Tensor
) -> Tensor:
    base = like(input, grad)
    is_flat = (base == 0) & (exponent.real >= 0)  # 0^y, where the formula gives 0 * -inf
    return grad * conjugate(result * log(base.masked_fill(is_flat, 1)))


pow.gradient(input=_pow_base_gradient, exponent=_pow_exponent_gradient)
infix("pow", pow)


@pointwise(forms=ALL_FORMS)
def square(input: Tensor) -> Tensor:
    """Each element times itself."""
    return kernel("mul", input, input, dtype=common_dtype((input, 2)))


square.gradient(lambda grad, input: product(grad, conjugate(input), 2))


@pointwise(TO_FLOAT, ALL_FORMS)
def sqrt(input: Tensor) -> Tensor:
    """The square root of each element."""
    return kernel("sqrt", input)


sqrt.gradient(lambda grad, result: grad / conjugate(result * 2))


@pointwise(TO_FLOAT, ALL_FORMS)
def rsqrt(input: Tensor) -> Tensor:
    """One over the square root of each element."""
    return kernel("rsqrt", input)


rsqrt.gradient(lambda grad, result: product(grad, conjugate(pow(result, 3)), -0.5))


@pointwise(TO_FLOAT, ALL_FORMS)
def exp(input: Tensor) -> Tensor:
    """e to the power of each element."""
    return kernel("exp", input)


exp.gradient(lambda grad, result: grad * conjugate(result))


@pointwise(TO_FLOAT, ALL_FORMS)
def exp2(input: Tensor) -> Tensor:
    """2 to the power of each element."""
    return kernel("exp2", input)


exp2.gradient(lambda grad, result: product(grad, conjugate(result), math.log(2)))


@pointwise(TO_FLOAT, ALL_FORMS)
def expm1(input: Tensor) -> Tensor:
    """`exp(input) - 1`, with all its digits near 0."""
    return kernel("expm1", input)


expm1.gradient(lambda grad, result: grad * conjugate(result + 1))


@pointwise(TO_FLOAT, ALL_FORMS)
def log(input: Tensor) -> Tensor:
    """The natural logarithm of each element."""
    return kernel("log", input)


log.gradient(lambda grad, input: grad / conjugate(input))


@pointwise(TO_FLOAT, ALL_FORMS)
def log2(input: Tensor) -> Tensor:
    """The logarithm of each element to base 2."""
    return kernel("log2", input)


log2.gradient(lambda grad, input: grad / conjugate(input * math.log(2)))


@pointwise(TO_FLOAT, ALL_FORMS)
def log10(input: Tensor) -> Tensor:
    """The logarithm of each element to base 10."""
    return kernel("log10", input)


log10.gradient(lambda grad, input: grad / conjugate(input * math.log(10)))


@pointwise(TO_FLOAT, ALL_FORMS)
def log1p(input: Tensor) -> Tensor:
    """`log(1 + input)`, with all its digits near 0."""
    return kernel("log1p", input)


log1p.gradient(lambda grad, input: grad / conjugate(input + 1))


@pointwise(forms=FUNCTION | METHOD, accepts=FLOATS | COMPLEXES)
def logaddexp(input: Tensor, other: Tensor) -> Tensor:
    """`log(exp(input) + exp(other))`, without overflow on the way."""
    return kernel("logaddexp", input, other)


logaddexp.gradient(
    input=lambda grad, input, other: grad * conjugate(lead(input, like(other, grad)).sigmoid()),
    other=lambda grad, input, other: grad * conjugate(lead(other, like(input, grad)).sigmoid()),
)


@pointwise(TO_FLOAT, ALL_FORMS, accepts=REALS)
def xlogy(input: Operand, other: Operand) -> Tensor:
    """`input * log(other)`, but 0 where `input` is 0 and `other` is not NaN."""
    check_has_tensor("xlogy", input, other)
    return kernel("xlogy", input, other)


def _xlogy_input_gradient(grad: Tensor, input: Tensor, other: Operand) -> Tensor:
    other = like(other, grad)
    return xlogy(grad, other).masked_fill((input == 0) & (other <= 0), 0)


xlogy.gradient(input=_xlogy_input_gradient, other=lambda grad, input, other: grad * input / other)


@pointwise(TO_FLOAT, ALL_FORMS, accepts=REALS)
def logit(input: Tensor, eps: float | None = None) -> Tensor:
    """The inverse of `sigmoid`. With `eps`, the input is first clamped to [eps, 1 - eps]."""
    dtype = common_dtype((input, 1.0))
    if "logit" in input._backend.extra_maps:
        bounds = (-math.inf, math.inf) if eps is None or eps < 0 else (eps, 1 - eps)
        return kernel("logit", input, *bounds, dtype=dtype)
    chance = input.to(dtypes.promote_types(dtype, dtypes.float32))
    if eps is not None and eps >= 0:
        chance = chance.clamp(max=1 - eps).where(~(chance < eps), eps)
    return kernel("log", chance / (1 - chance), dtype=dtype)


@logit.gradient
def _(grad: Tensor, input: Tensor, eps: float | None) -> Tensor:
    margin, outside = (0, math.nan) if eps is None or eps < 0 else (eps, 0)
    is_outside = (input < margin) | (input > 1 - margin)
    spread = (input * (1 - input)).masked_fill(is_outside, 1)
    return (grad / spread).masked_fill(is_outside, outside)


@pointwise(TO_FLOAT, ALL_FORMS, accepts=REALS)
def erf(input: Tensor) -> Tensor:
    """The error function of each element."""
    return kernel("erf", input)


erf.gradient(lambda grad, input: product(grad, exp(-square(input)), _ERF_SLOPE))


@pointwise(TO_FLOAT, ALL_FORMS, accepts=REALS)
def erfc(input: Tensor) -> Tensor:
    """`1 - erf(input)`, with all its digits for large elements."""
    return kernel("erfc", input)


erfc.gradient(lambda grad, input: product(grad, exp(-square(input)), -_ERF_SLOPE))


@pointwise(TO_FLOAT, accepts=REALS)
def erfinv(input: Tensor) -> Tensor:
    """The inverse of `erf`."""
    return kernel("erfinv", input)


erfinv.gradient(lambda grad, input: grad / _ERF_SLOPE * exp(square(erfinv(input))))
