"""Runs a pointwise function from `devices/routines/special.py`."""

from __future__ import annotations

from collections.abc import Callable, Sequence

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
def _spread(first: Operand, second: Operand, chosen: int, dtype: DType) -> Tensor:
    """One of two operands, with the shape, strides and device that their sum has."""
    return kernel("where", 1 - chosen, first, second, dtype=dtype)


def elementwise(name: str, *operands: Operand, options: Sequence[object] = ()) -> Tensor:
    """The routine `name` of one or two operands, which promote and broadcast as for any map."""
    check_has_tensor(name, operands[0], operands[-1])
    dtype = real_dtype(name, *operands)
    wide = dtypes.promote_types(dtype, dtypes.float32)
    if len(operands) == 1 and isinstance(operands[0], Tensor):
        tensors = [operands[0].to(wide)]
    else:
        tensors = [_spread(operands[0], operands[1], place, wide) for place in range(2)]
    result = allocate_like(tensors[0])
    result._backend.routine(f"special.{name}", [result], *tensors, *options)
    return result.to(dtype)


def no_derivative(name: str, parameter: str) -> Callable[[Tensor], Tensor]:
    """A gradient rule that says there is none."""

    def rule(grad: Tensor) -> Tensor:
        raise NotImplementedError(f"{name}: has no derivative by {parameter!r}; detach it")

    return rule
