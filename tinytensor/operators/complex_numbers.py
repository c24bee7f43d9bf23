"""Making complex tensors, conjugates and angles.

A conjugate is always a copy, so no tensor carries a flag that says "read me conjugated".
"""

from __future__ import annotations

from tinytensor._cext import dtypes
from tinytensor._cext.pointwise import kernel
from tinytensor._tensor import Tensor
from tinytensor.operators._operands import ALL_FORMS, check_same_dtype, flat
from tinytensor.operators.declare import (
    FUNCTION,
    HIDDEN,
    composite,
    pointwise,
    primitive,
)


@pointwise()
def _conjugate(input: Tensor) -> Tensor:
    """The conjugate of a complex tensor."""
    return kernel("conj", input)


_conjugate.gradient(lambda grad: _conjugate(grad))


@composite()
def conj(input: Tensor) -> Tensor:
    """The complex conjugate of each element. A real tensor is returned as it is."""
    return _conjugate(input) if input.dtype.is_complex else input


@composite(ALL_FORMS)
def conj_physical(input: Tensor) -> Tensor:
    """The same as `conj`."""
    return conj(input)


@composite(aliases=["resolve_neg"])
def resolve_conj(input: Tensor) -> Tensor:
    """The tensor itself, since no conjugation or negation is ever left pending."""
    return input


@composite(aliases=["is_neg"])
def is_conj(input: Tensor) -> bool:
    """False, since no conjugation or negation is ever left pending."""
    return False


def _check_parts(operator: str, first: Tensor, **second: Tensor) -> None:
    if first.dtype not in (dtypes.float32, dtypes.float64):
        raise RuntimeError(f"{operator}: takes float32 or float64 tensors, got {first.dtype._name}")
    check_same_dtype(operator, first, **second)


@pointwise(forms=HIDDEN, name="complex")
def make_complex(real: Tensor, imag: Tensor) -> Tensor:
    """`complex`, once its arguments have been checked."""
    return kernel("complex", real, imag, dtype=real.dtype.to_complex())


make_complex.gradient(real=lambda grad: grad.real, imag=lambda grad: grad.imag)


@composite(FUNCTION, name="complex")  # a composite, so that `out=` must have the exact dtype
def from_parts(real: Tensor, imag: Tensor) -> Tensor:
    """The complex tensor with these real and imaginary parts."""
    _check_parts("complex", real, imag=imag)
    return make_complex(real, imag)


@composite(FUNCTION)
def polar(abs: Tensor, angle: Tensor) -> Tensor:
    """The complex tensor with these magnitudes, and these angles in radians."""
    _check_parts("polar", abs, angle=angle)
    return make_complex(abs * angle.cos(), abs * angle.sin())


@primitive()
def angle(input: Tensor) -> Tensor:
    """The angle of each element from the positive real axis, from -pi to pi."""
    if input.dtype.is_complex:
        return input.imag.atan2(input.real)
    input = input if input.dtype.is_floating_point else input.to(dtypes.get_default_dtype())
    return input.new_zeros(()).atan2(input + 0.0)  # the sum turns -0.0 into 0.0


@angle.gradient
def _(grad: Tensor, input: Tensor) -> Tensor:
    if not input.dtype.is_complex:
        return flat(grad)
    return (grad * 1j / input.conj()).masked_fill(input == 0, 0)
