"""Runs a pointwise function from `devices/routines/special.py`."""

from __future__ import annotations

from collections.abc import Sequence

from tinytensor._cext import dtypes
from tinytensor._cext.dtypes import DType
from tinytensor._cext.layout import allocate_like
from tinytensor._cext.pointwise import common_dtype, kernel
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Operand
from tinytensor.operators._operands import check_has_tensor
from tinytensor.operators.declare import pointwise


def real_dtype(name: str, *operands: Operand) -> DType:
    """The floating-point dtype of a real function's result."""
    dtype = common_dtype(operands)
    if dtype.is_complex:
        raise NotImplementedError(f"{name}: is not defined for {dtype._name} tensors")
    return dtype if dtype.is_floating_point else dtypes.get_default_dtype()


def floating(name: str, input: Tensor) -> Tensor:
    return input.to(real_dtype(name, input))


@pointwise()
def _spread(first: Operand, second: Operand, chosen: int) -> Tensor:
    """One of two operands in float64, with the shape, strides and device that their sum has."""
    return kernel("where", 1 - chosen, first, second, dtype=dtypes.float64)


def elementwise(name: str, *operands: Operand, options: Sequence[object] = ()) -> Tensor:
    """The routine `name` of one or two operands, which promote and broadcast as for any map."""
    check_has_tensor(name, operands[0], operands[-1])
    dtype = real_dtype(name, *operands)
    wide = [_spread(operands[0], operands[-1], place) for place in range(len(operands))]
    result = allocate_like(wide[0], dtypes.promote_types(dtype, dtypes.float32))
    result._backend.routine(f"special.{name}", [result], *wide, *options)
    return result.to(dtype)
