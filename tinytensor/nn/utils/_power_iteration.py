"""Estimates a weight's largest singular value, for both forms of spectral normalisation."""

from __future__ import annotations

from tinytensor._tensor import Tensor
from tinytensor.autograd import no_grad
from tinytensor.nn import functional as F
from tinytensor.nn.modules import conv
from tinytensor.nn.modules.module import Module


def output_dim(module: Module, dim: int | None) -> int:
    """`dim`, or else the dimension of the module's weight that counts its outputs."""
    transposed = (conv.ConvTranspose1d, conv.ConvTranspose2d, conv.ConvTranspose3d)
    return int(isinstance(module, transposed)) if dim is None else dim


def check_iterations(count: int) -> None:
    if count <= 0:
        raise ValueError(f"spectral_norm: n_power_iterations must be positive, got {count}")


def as_matrix(weight: Tensor, dim: int) -> Tensor:
    return weight.movedim(dim, 0).reshape(weight.size(dim), -1)


def random_vectors(matrix: Tensor, eps: float) -> list[Tensor]:
    """A unit vector for the left of `matrix`, and one for its right."""
    return [F.normalize(matrix.new_empty(size).normal_(), dim=0, eps=eps) for size in matrix.shape]


@no_grad()
def iterate(matrix: Tensor, left: Tensor, right: Tensor, count: int, eps: float) -> None:
    """Turn the two vectors towards the leading singular ones, in place and `left` first."""
    for _ in range(count):
        left.copy_(F.normalize(matrix.mv(right), dim=0, eps=eps))
        right.copy_(F.normalize(matrix.mH.mv(left), dim=0, eps=eps))


def largest_value(matrix: Tensor, left: Tensor, right: Tensor) -> Tensor:
    """Backward gets copies, since the next call may move the vectors before it runs."""
    return left.clone().vdot(matrix.mv(right.clone()))
