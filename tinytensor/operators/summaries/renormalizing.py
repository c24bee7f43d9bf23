"""Limiting the norm of each slice of a tensor."""

from __future__ import annotations

import math

from tinytensor._cext.tensor import wrap_dim
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Number
from tinytensor.operators._operands import is_inexact
from tinytensor.operators._precision import widen
from tinytensor.operators.declare import (
    FUNCTION,
    IN_PLACE,
    METHOD,
    composite,
)


@composite(FUNCTION | METHOD | IN_PLACE)
def renorm(input: Tensor, p: Number, dim: int, maxnorm: Number) -> Tensor:
    """Scale down each slice along `dim` whose `p`-norm is above `maxnorm`, until it is that."""
    if isinstance(p, complex) or isinstance(maxnorm, complex) or not (p > 0 and maxnorm >= 0):
        raise RuntimeError(f"renorm: needs p > 0 and maxnorm >= 0, got {p} and {maxnorm}")
    if input.ndim < 2 or not is_inexact(input.dtype):
        raise RuntimeError(
            f"renorm: needs floating-point or complex numbers in 2 dimensions or more, got "
            f"{input.dtype._name} of shape {tuple(input.shape)}"
        )
    dim = wrap_dim(dim, input.ndim, "renorm")
    if input.numel() == 0 or maxnorm == math.inf:
        return input.clone()
    wide = widen(input)
    norms = wide.norm(p, [other for other in range(input.ndim) if other != dim], keepdim=True)
    is_long = norms > maxnorm
    # Dividing first spares the gradient a square of the norm, which may be out of range.
    directions = wide / (norms + 1e-7).where(is_long, 1)
    lengths = norms.new_full((), maxnorm).where(is_long, 1)
    return (directions * lengths).to(input.dtype).contiguous()
