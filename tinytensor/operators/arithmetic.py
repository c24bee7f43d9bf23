"""Pointwise sums, products and quotients, and signs."""

from __future__ import annotations

from tinytensor._cext import dtypes
from tinytensor._cext.dtypes import DType
from tinytensor._cext.pointwise import common_dtype, kernel
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Number, Operand
from tinytensor.operators._operands import (
    ALL_FORMS,
    check_divisor,
    check_holds,
    check_same_dtype,
    conjugate,
    flat,
    is_bool,
    is_inexact,
)
from tinytensor.operators.declare import (
    COMPLEXES,
    FLOATS,
    FUNCTION,
    FUNCTIONS,
    NUMBERS,
    REALS,
    TO_FLOAT,
    TO_REAL,
    composite,
    infix,
    pointwise,
)


@composite(FUNCTION)
def result_type(tensor: Operand, other: Operand) -> DType:
    """The dtype in which a pointwise operator would combine two tensors or numbers."""
    return common_dtype((tensor, other))


def _scaled_dtype(operator: str, input: Operand, other: Operand, alpha: Number) -> DType:
    """The dtype of `input + alpha * other`. `alpha` has no say in it, and has to fit it."""
    dtype = common_dtype((input, other))
    kind = type(alpha)
    if kind is float and dtype.is_floating_point:
        return dtype
    if (
        (kind is bool and dtype is not dtypes.bool_)
        or (kind is float and not dtype.is_complex)
        or (kind is complex and not dtype.is_complex)
    ):
        raise RuntimeError(
            f"{operator}: 'alpha' cannot be a {kind.__name__} when the result is {dtype._name}"
        )
    check_holds(operator, dtype, alpha)
    return dtype


@pointwise()
def add(input: Operand, other: Operand, *, alpha: Number = 1) -> Tensor:
    """`input + alpha * other`."""
    if alpha == 1 and type(alpha) is int:
        return kernel("add", input, other)
    dtype = _scaled_dtype("add", input, other, alpha)
    return kernel("add_scaled", input, other, alpha, dtype=dtype)


add.gradient(
    input=lambda grad: grad,
    other=lambda grad, alpha: grad if alpha == 1 else grad * alpha.conjugate(),
)
infix("add", add)


@pointwise(aliases=["subtract"])
def sub(input: Operand, other: Operand, *, alpha: Number = 1) -> Tensor:
    """`input - alpha * other`."""
    if is_bool(input) or is_bool(other):
        raise RuntimeError(
            "sub: is not defined for bool; `~mask` inverts one, and `^` tells two apart"
        )
    if alpha == 1 and type(alpha) is int:
        return kernel("sub", input, other)
    dtype = _scaled_dtype("sub", input, other, alpha)
    return kernel("add_scaled", input, other, -alpha, dtype=dtype)


sub.gradient(
    input=lambda grad: grad,
    other=lambda grad, alpha: -grad if alpha == 1 else grad * -alpha.conjugate(),
)
infix("sub", sub)


@composite(FUNCTION)
def rsub(input: Tensor, other: Operand, alpha: Number = 1) -> Tensor:
    """`other - alpha * input`."""
    return sub(other, input, alpha=alpha)


@pointwise(aliases=["multiply"])
def mul(input: Operand, other: Operand) -> Tensor:
    """The product of each pair of elements."""
    return kernel("mul", input, other)


mul.gradient(
    input=lambda grad, other: grad * conjugate(other),
    other=lambda grad, input: grad * conjugate(input),
)
infix("mul", mul)


@pointwise(name="_product")
def product(first: Tensor, second: Tensor, factor: Number) -> Tensor:
    """`factor * first * second` in one pass, which many gradient rules have a use for."""
    return kernel("add_product", -0.0, first, second, factor)  # -0.0 changes no sum, nor its sign


product.gradient(
    first=lambda grad, second, factor: product(grad, conjugate(second), factor.conjugate()),
    second=lambda grad, first, factor: product(grad, conjugate(first), factor.conjugate()),
)


@pointwise(TO_FLOAT)
def true_divide(input: Operand, other: Operand) -> Tensor:
    """The quotient of each pair of elements. Integers give the default float dtype."""
    return kernel("div", input, other)


def _divisor_gradient(grad: Tensor, input: Operand, other: Tensor) -> Tensor:
    return product(grad, conjugate(input / other / other), -1)  # `other ** 2` could overflow


true_divide.gradient(
    input=lambda grad, other: grad / conjugate(other),
    other=lambda grad, input, other: _divisor_gradient(grad, input, other),
)
infix("truediv", true_divide)
infix("div", true_divide)


@pointwise(aliases=["divide"])
def div(input: Operand, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
    """The quotient: exact, or rounded towards zero ("trunc") or downwards ("floor")."""
    dtype = common_dtype((input, other))
    if rounding_mode is None:
        dtype = dtype if is_inexact(dtype) else dtypes.get_default_dtype()
        return kernel("div", input, other, dtype=dtype)
    if rounding_mode not in ("floor", "trunc"):
        raise RuntimeError(
            f"div: 'rounding_mode' must be None, 'trunc' or 'floor', got {rounding_mode!r}"
        )
    if dtype is dtypes.bool_ or dtype.is_complex:
        raise NotImplementedError(f"div: cannot round the quotient of {dtype._name} tensors")
    if rounding_mode == "trunc" and dtype.is_floating_point:
        return true_divide(input, other).trunc_()
    check_divisor("div", input, other)
    return kernel(f"{rounding_mode}_divide", input, other)


div.gradient(
    input=lambda grad, other, rounding_mode: (
        flat(grad) if rounding_mode else grad / conjugate(other)
    ),
    other=lambda grad, input, other, rounding_mode: (
        flat(grad) if rounding_mode else _divisor_gradient(grad, input, other)
    ),
)


@pointwise(TO_FLOAT, ALL_FORMS)
def reciprocal(input: Tensor) -> Tensor:
    """One over each element."""
    return kernel("div", 1, input)


reciprocal.gradient(lambda grad, result: product(grad, conjugate(result * result), -1))


def _fused_dtype(operator: str, value: Number, *tensors: Tensor) -> DType:
    dtype = common_dtype(tensors)
    if type(value) is complex or not dtype.is_floating_point:
        check_holds(operator, dtype, value)
    return dtype


@pointwise(accepts=NUMBERS)
def addcmul(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Number = 1) -> Tensor:
    """`input + value * tensor1 * tensor2`, in one pass."""
    dtype = _fused_dtype("addcmul", value, input, tensor1, tensor2)
    return kernel("add_product", input, tensor1, tensor2, value, dtype=dtype)


addcmul.gradient(
    input=lambda grad: grad,
    tensor1=lambda grad, tensor2, value: product(grad, conjugate(tensor2), conjugate(value)),
    tensor2=lambda grad, tensor1, value: product(grad, conjugate(tensor1), conjugate(value)),
)


@pointwise()
def addcdiv(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Number = 1) -> Tensor:
    """`input + value * tensor1 / tensor2`, in one pass."""
    if not (is_inexact(tensor1.dtype) or is_inexact(tensor2.dtype)):
        raise RuntimeError(
            "addcdiv: does not divide integers; convert one of them to a float dtype"
        )
    dtype = _fused_dtype("addcdiv", value, input, tensor1, tensor2)
    return kernel("add_quotient", input, tensor1, tensor2, value, dtype=dtype)


addcdiv.gradient(
    input=lambda grad: grad,
    tensor1=lambda grad, tensor2, value: grad * conjugate(value) / conjugate(tensor2),
    tensor2=lambda grad, tensor1, tensor2, value: (
        grad * conjugate(tensor1 / tensor2 / tensor2) * -conjugate(value)
    ),
)


@pointwise(accepts=FLOATS | COMPLEXES)
def lerp(input: Tensor, end: Tensor, weight: Operand) -> Tensor:
    """`input + weight * (end - input)`, which is exact at the weights 0 and 1."""
    check_same_dtype("lerp", input, end=end)
    if not isinstance(weight, Tensor):
        return kernel("lerp", input, end, weight, dtype=_fused_dtype("lerp", weight, input))
    if weight.dim():
        check_same_dtype("lerp", input, weight=weight)
    return kernel("lerp", input, end, weight)


lerp.gradient(
    input=lambda grad, weight: grad * conjugate(1 - weight),
    end=lambda grad, weight: grad * conjugate(weight),
    weight=lambda grad, input, end: grad * conjugate(end - input),
)


@pointwise(forms=ALL_FORMS, aliases=["negative"])
def neg(input: Tensor) -> Tensor:
    """Each element with its sign turned."""
    if input.dtype is dtypes.bool_:
        raise RuntimeError("neg: is not defined for bool; `~mask` inverts a mask")
    return kernel("neg", input)


neg.gradient(lambda grad: -grad)


@composite()
def positive(input: Tensor) -> Tensor:
    """The tensor itself."""
    if input.dtype is dtypes.bool_:
        raise RuntimeError("positive: is not defined for bool")
    return input


@pointwise(TO_REAL, ALL_FORMS, accepts=NUMBERS, aliases=["absolute"])
def abs(input: Tensor) -> Tensor:
    """The distance of each element from zero."""
    if input.dtype.is_complex:
        return kernel("hypot", input.real, input.imag)
    return kernel("abs", input)


abs.gradient(lambda grad, input: grad * input.sgn())
del FUNCTIONS["absolute_"]  # PyTorch has that spelling only as a method

for _symbol, _operator in {"__neg__": neg, "__pos__": positive, "__abs__": abs}.items():
    setattr(Tensor, _symbol, _operator)


@pointwise(accepts=REALS)
def sign(input: Tensor) -> Tensor:
    """1 for each positive element, -1 for each negative one, and otherwise 0."""
    return kernel("sign", input)


sign.gradient(flat)


@pointwise()
def sgn(input: Tensor) -> Tensor:
    """`sign`, extended to complex numbers: each element over its magnitude, and 0 for 0."""
    return kernel("sign", input)


@sgn.gradient
def _(grad: Tensor, input: Tensor) -> Tensor:
    if not input.dtype.is_complex:
        return flat(grad)
    # Only the part of `grad` that is tangent to the unit circle can move the result.
    direction, size = sgn(input), abs(input)
    tangent = (grad - direction * direction * grad.conj()) / 2
    return (tangent / size).masked_fill(size == 0, 0)


@pointwise(TO_FLOAT, accepts=REALS)
def copysign(input: Tensor, other: Operand) -> Tensor:
    """The magnitude of `input` with the sign of `other`, which may be that of a zero."""
    return kernel("copysign", input, other)


copysign.gradient(
    input=lambda grad, input, result: grad * sign(input) * sign(result),
    other=flat,
)
