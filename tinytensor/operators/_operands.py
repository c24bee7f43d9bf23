"""What the pointwise families share, mostly for operands that may be tensors or numbers."""

from __future__ import annotations

import math
from typing import Any

from tinytensor._cext import dtypes
from tinytensor._cext.dtypes import DType
from tinytensor._limits import finfo
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Number, Operand
from tinytensor.operators.declare import FUNCTION, IN_PLACE, IN_PLACE_FUNCTION, METHOD

ALL_FORMS = FUNCTION | METHOD | IN_PLACE | IN_PLACE_FUNCTION  # abs(x), x.abs(), x.abs_(), abs_(x)

SAME_SIZE_INTEGERS = {2: dtypes.int16, 4: dtypes.int32, 8: dtypes.int64}  # by item size

_LARGEST = {kind: finfo(kind).max for kind in dtypes.BY_NAME.values() if kind.is_floating_point}


def conjugate(operand: Operand) -> Any:
    """The conjugate of a tensor or a number. A real tensor costs no operator call."""
    if isinstance(operand, Tensor):
        return operand.conj() if operand.dtype.is_complex else operand
    return operand.conjugate()


def flat(grad: Tensor) -> Tensor:
    """The gradient rule for an argument on which the result depends only in steps."""
    return grad.new_zeros(grad.shape)


def is_inexact(dtype: DType) -> bool:
    """Whether `dtype` is floating-point or complex."""
    return dtype.is_floating_point or dtype.is_complex


def is_bool(operand: Operand) -> bool:
    return operand.dtype is dtypes.bool_ if isinstance(operand, Tensor) else type(operand) is bool


def like(operand: Operand, model: Tensor) -> Tensor:
    """`operand` as a tensor with the dtype and device of `model`, for a gradient rule to use."""
    if isinstance(operand, Tensor):
        return operand if operand.dtype is model.dtype else operand.to(model.dtype)
    return model.new_empty(()).copy_(operand)


def lead(first: Tensor, second: Tensor) -> Tensor:
    """`first - second` for two logarithms, where -inf trails even itself and is not NaN."""
    return first - second.masked_fill(first == -math.inf, 0)


def finite_range(dtype: DType) -> tuple[float, float]:
    """The lowest and the highest finite value of a real dtype, or of a complex one's parts."""
    if is_inexact(dtype):
        return -_LARGEST[dtype.to_real()], _LARGEST[dtype.to_real()]
    count = 2 if dtype is dtypes.bool_ else 256**dtype.itemsize
    return (-count // 2, count // 2 - 1) if dtype.is_signed else (0, count - 1)


def check_holds(operator: str, dtype: DType, number: Number) -> None:
    """Refuse a number that would overflow `dtype` or lose its imaginary part there."""
    if dtype is dtypes.bool_ or number == 0:
        return
    if (
        dtype.is_floating_point
        and number.imag == 0
        and not _LARGEST[dtype] < abs(number) < math.inf
    ):
        return  # the common case, decided quickly
    low, high = finite_range(dtype)
    if low == 0 and type(number) is int:
        low = -high  # programs write -1 for an unsigned type's largest value
    fits = dtype.is_complex or number.imag == 0
    for part in (number.real, number.imag):
        fits &= low <= part <= high or (is_inexact(dtype) and not math.isfinite(part))
    if not fits:
        raise RuntimeError(f"{operator}: {number} cannot be held in {dtype._name} without overflow")


def check_divisor(operator: str, input: Operand, divisor: Operand) -> None:
    """An integer may wrap in a sum or a product, but a wrapped divisor gives nonsense."""
    if type(divisor) is int and isinstance(input, Tensor) and not is_inexact(input.dtype):
        check_holds(operator, input.dtype, divisor)


def check_has_tensor(operator: str, first: Operand, second: Operand) -> None:
    if not isinstance(first, Tensor) and not isinstance(second, Tensor):
        raise TypeError(f"{operator}: at least one operand must be a tensor, got two numbers")


def check_same_dtype(operator: str, input: Tensor, **others: Tensor) -> None:
    for name, other in others.items():
        if other.dtype is not input.dtype:
            raise RuntimeError(
                f"{operator}: {name!r} must be {input.dtype._name} like the first argument, got "
                f"{other.dtype._name}"
            )
