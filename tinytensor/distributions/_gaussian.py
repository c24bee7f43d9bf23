"""Linear algebra for the distributions that have a covariance matrix."""

from __future__ import annotations

import math
from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.distributions.distribution import Distribution
from tinytensor.distributions.utils import lazy_property


def times_vectors(matrices: Tensor, vectors: Tensor) -> Tensor:
    if matrices.dim() == 2:
        return vectors @ matrices.mT
    return (matrices @ vectors.unsqueeze(-1)).squeeze(-1)


def whitened(root: Tensor, matrices: Tensor) -> Tensor:
    """`inverse(root) @ matrices`, for a lower triangular `root`."""
    return tinytensor.linalg.solve_triangular(root, matrices, upper=False)


def inverse_of(root: Tensor) -> Tensor:
    return whitened(root, tinytensor.eye(root.shape[-1], dtype=root.dtype, device=root.device))


def mahalanobis(root: Tensor, offsets: Tensor) -> Tensor:
    """The squared length of each whitened vector. Those that share a matrix take one solve."""
    shape = tinytensor.broadcast_shapes(root.shape[:-2], offsets.shape[:-1])
    sizes = (1,) * (len(shape) + 2 - root.dim()) + tuple(root.shape[:-2])
    shared = [dim for dim, size in enumerate(sizes) if size == 1]
    own, last = [size for size in sizes if size != 1], list(range(-len(shared), 0))
    columns = offsets.expand(*shape, -1).movedim(shared, last)
    counts = [shape[dim] for dim in shared]
    flat = columns.reshape(*own, offsets.shape[-1], math.prod(counts))
    lengths = whitened(root.reshape(*own, *root.shape[-2:]), flat).square().sum(-2)
    return lengths.reshape((*own, *counts)).movedim(last, shared)


def half_log_det(root: Tensor) -> Tensor:
    return root.diagonal(0, -2, -1).log().sum(-1)


class Covariant(Distribution):
    """Keeps a Cholesky factor without the batch's repeats, and derives each form from that."""

    _unbroadcasted_scale_tril: Tensor

    def _choose(self, covariance: Any, precision: Any, root: Any) -> Tensor:
        forms = {"covariance_matrix": covariance, "precision_matrix": precision, "scale_tril": root}
        given = [name for name, matrix in forms.items() if matrix is not None]
        if len(given) != 1 or forms[given[0]].dim() < 2:
            raise ValueError(f"{type(self).__name__}: give one matrix, as one of {list(forms)}")
        self._given = given[0]
        return forms[self._given]

    def _factorize(self, matrix: Tensor) -> None:
        setattr(self, self._given, self._over_batch(matrix))
        if self._given == "covariance_matrix":
            matrix = tinytensor.linalg.cholesky(matrix)
        elif self._given == "precision_matrix":
            # Reversing both axes gives P = U U^T with U upper, so that inverse(U^T) is the factor.
            matrix = inverse_of(tinytensor.linalg.cholesky(matrix.flip(-2, -1)).flip(-2, -1).mT)
        self._unbroadcasted_scale_tril = matrix

    def _over_batch(self, matrices: Tensor) -> Tensor:
        return matrices.expand(*self._batch_shape, -1, -1)

    @lazy_property
    def scale_tril(self) -> Tensor:
        return self._over_batch(self._unbroadcasted_scale_tril)

    @lazy_property
    def covariance_matrix(self) -> Tensor:
        return self._over_batch(self._unbroadcasted_scale_tril @ self._unbroadcasted_scale_tril.mT)

    @lazy_property
    def precision_matrix(self) -> Tensor:
        inverse = inverse_of(self._unbroadcasted_scale_tril)
        return self._over_batch(inverse.mT @ inverse)
