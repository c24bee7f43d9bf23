"""Transforms from free numbers to vectors and matrices that obey a rule."""

from __future__ import annotations

import math
from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor._types import Size
from tinytensor.distributions import constraints
from tinytensor.distributions._numerics import softplus
from tinytensor.distributions.transforms._base import Shape, Transform, ValueTransform
from tinytensor.distributions.transforms._elementwise import SigmoidTransform, TanhTransform
from tinytensor.distributions.utils import (
    tril_matrix_to_vec,
    vec_to_tril_matrix,
)


def _with_last(caller: object, shape: Shape, change: int) -> Shape:
    if not shape:
        raise ValueError(f"{caller}: needs at least one dimension")
    return Size((*shape[:-1], shape[-1] + change))


def _with_diagonal(matrices: Tensor, function: Any) -> Tensor:
    return matrices.tril(-1) + function(matrices.diagonal(0, -2, -1)).diag_embed()


def _shifted(values: Tensor) -> Tensor:
    """Moved one place along the last dimension, with a 1 in front."""
    return tinytensor.cat([values.new_ones((*values.shape[:-1], 1)), values[..., :-1]], -1)


class SoftmaxTransform(ValueTransform):
    """`softmax(x)`. Adding a number to all of `x` changes nothing, so it is not bijective."""

    domain, codomain = constraints.real_vector, constraints.simplex

    def _call(self, x: Tensor) -> Tensor:
        return x.softmax(-1)

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()

    def forward_shape(self, shape: Shape) -> Shape:
        return _with_last(self, shape, 0)

    inverse_shape = forward_shape


class StickBreakingTransform(ValueTransform):
    """Each element breaks a share off what is left of 1, and the rest is one share more."""

    domain, codomain, bijective = constraints.real_vector, constraints.simplex, True

    @staticmethod
    def _offsets(x: Tensor) -> Tensor:
        """With these, zeros give equal shares."""
        return tinytensor.arange(x.shape[-1], 0, -1, dtype=x.dtype, device=x.device).log()

    def _call(self, x: Tensor) -> Tensor:
        taken = SigmoidTransform()(x - self._offsets(x))
        taken = tinytensor.cat([taken, taken.new_ones((*x.shape[:-1], 1))], -1)
        return taken * _shifted(1 - taken).cumprod(-1)

    def _inverse(self, y: Tensor) -> Tensor:
        shares = y[..., :-1]
        left = (1 - shares.cumsum(-1)).clamp(min=tinytensor.finfo(y.dtype).tiny)
        return shares.log() - left.log() + self._offsets(shares)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return (y[..., :-1].log() - softplus(x - self._offsets(x))).sum(-1)

    def forward_shape(self, shape: Shape) -> Shape:
        return _with_last(self, shape, 1)

    def inverse_shape(self, shape: Shape) -> Shape:
        return _with_last(self, shape, -1)


class LowerCholeskyTransform(ValueTransform):
    """The lower triangle of a matrix, with the exponential of its diagonal."""

    domain, codomain = constraints.independent(constraints.real, 2), constraints.lower_cholesky

    def _call(self, x: Tensor) -> Tensor:
        return _with_diagonal(x, Tensor.exp)

    def _inverse(self, y: Tensor) -> Tensor:
        return _with_diagonal(y, Tensor.log)


class PositiveDefiniteTransform(ValueTransform):
    """The matrix whose Cholesky factor `LowerCholeskyTransform` gives."""

    domain, codomain = constraints.independent(constraints.real, 2), constraints.positive_definite

    def _call(self, x: Tensor) -> Tensor:
        root = _with_diagonal(x, Tensor.exp)
        return root @ root.mT

    def _inverse(self, y: Tensor) -> Tensor:
        return _with_diagonal(tinytensor.linalg.cholesky(y), Tensor.log)


class CorrCholeskyTransform(Transform):
    """The Cholesky factor of a correlation matrix, from the numbers below its diagonal.

    Each row has length 1. The tanh of a number is the signed share it takes of the length left.
    """

    domain, codomain, bijective = constraints.real_vector, constraints.corr_cholesky, True

    def _call(self, x: Tensor) -> Tensor:
        most = 1 - tinytensor.finfo(x.dtype).eps
        taken = vec_to_tril_matrix(x.tanh().clamp(-most, most), -1)
        left = _shifted((1 - taken.square()).sqrt()).cumprod(-1)
        return (taken + taken.new_ones(taken.shape[-1]).diag()) * left

    @staticmethod
    def _squares_left(y: Tensor) -> Tensor:
        return tril_matrix_to_vec(_shifted(1 - y.square().cumsum(-1)), -1)

    def _inverse(self, y: Tensor) -> Tensor:
        return (tril_matrix_to_vec(y, -1) / self._squares_left(y).sqrt()).atanh()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return (self._squares_left(y).log() / 2 + TanhTransform().log_abs_det_jacobian(x, y)).sum(
            -1
        )

    def forward_shape(self, shape: Shape) -> Shape:
        count = _with_last(self, shape, 0)[-1]
        size = math.isqrt(2 * count) + 1
        if size * (size - 1) != 2 * count:
            raise ValueError(f"{self}: {count} numbers do not fill a triangle")
        return Size((*shape[:-1], size, size))

    def inverse_shape(self, shape: Shape) -> Shape:
        if len(shape) < 2 or shape[-2] != shape[-1]:
            raise ValueError(f"{self}: needs square matrices, got the shape {tuple(shape)}")
        return Size((*shape[:-2], math.comb(shape[-1], 2)))
