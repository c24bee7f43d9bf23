"""A weight as a direction and a length (Salimans and Kingma, 2016)."""

from __future__ import annotations

from collections.abc import Sequence

from tinytensor._cext.tensor import wrap_dim
from tinytensor._tensor import Tensor
from tinytensor.operators._operands import conjugate
from tinytensor.operators.declare import FUNCTION, composite, primitive


@composite(FUNCTION)
def norm_except_dim(v: Tensor, pow: int = 2, dim: int = 0) -> Tensor:
    """The norm of each slice along `dim`, shaped to broadcast with `v`. At -1, of all of `v`."""
    if dim == -1:
        return v.norm(pow)
    dim = wrap_dim(dim, v.ndim, "norm_except_dim")
    others = [other for other in range(v.ndim) if other != dim]
    return v.norm(pow, others, keepdim=True) if others else v.abs()


@primitive(FUNCTION)
def _weight_norm(v: Tensor, g: Tensor, dim: int = 0) -> Tensor:
    """`v`, with its slices along `dim` scaled to the lengths `g`."""
    return v * (g / norm_except_dim(v, 2, dim))


@_weight_norm.joint_gradient("v", "g")
def _(
    grad: Tensor, v: Tensor, g: Tensor, dim: int, *, needs: Sequence[bool]
) -> tuple[Tensor, Tensor]:
    """The part of the gradient along `v` goes to the length, and the rest to the direction."""
    norm = norm_except_dim(v, 2, dim)
    if dim == 0 and v.ndim > 1:  # dot products of rows, which need no temporary as large as `v`
        dots = grad.flatten(1).unsqueeze(1) @ conjugate(v).flatten(1).unsqueeze(2)
    else:
        dots = (grad * conjugate(v)).sum_to_size(norm.shape)
    along = dots.view(norm.shape) / norm
    turned = along * conjugate(g) / norm  # one `norm` at a time: its square may be out of range
    return (grad * conjugate(g)).addcmul_(v, turned.real, value=-1) / norm, along
