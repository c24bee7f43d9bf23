"""Multivariate normals whose covariance is diagonal plus low rank."""

from __future__ import annotations

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.distributions import constraints
from tinytensor.distributions._gaussian import half_log_det, mahalanobis, times_vectors, whitened
from tinytensor.distributions._numerics import LOG_2PI
from tinytensor.distributions.constraints import positive, real, real_vector
from tinytensor.distributions.distribution import Distribution, Shape
from tinytensor.distributions.utils import lazy_property

__all__ = ["LowRankMultivariateNormal"]


class LowRankMultivariateNormal(Distribution):
    """Normal vectors with the covariance `cov_factor @ cov_factor.T + diag(cov_diag)`.

    By Woodbury's identity, only a matrix of the size of the rank is ever factorised.
    """

    arg_constraints = {
        "loc": real_vector,
        "cov_factor": constraints.independent(real, 2),
        "cov_diag": constraints.independent(positive, 1),
    }
    support, has_rsample = real_vector, True

    def __init__(
        self, loc: Tensor, cov_factor: Tensor, cov_diag: Tensor, validate_args: bool | None = None
    ) -> None:
        event = loc.shape[-1:]
        problem = ValueError(
            "LowRankMultivariateNormal: needs the shapes (..., n), (..., n, rank) and (..., n), "
            f"got {tuple(loc.shape)}, {tuple(cov_factor.shape)} and {tuple(cov_diag.shape)}"
        )
        if not event or not event == cov_factor.shape[-2:-1] == cov_diag.shape[-1:]:
            raise problem
        try:
            shape = tinytensor.broadcast_shapes(loc.shape, cov_factor.shape[:-1], cov_diag.shape)
        except RuntimeError:
            raise problem from None
        self.loc, self.cov_diag = loc.expand(shape), cov_diag.expand(shape)
        self.cov_factor = cov_factor.expand(*shape, -1)
        super().__init__(shape[:-1], event, validate_args)
        self._factor, self._diagonal = cov_factor, cov_diag
        inner = (cov_factor.mT / cov_diag.unsqueeze(-2)) @ cov_factor
        self._capacitance_tril = _root_of_identity_plus(inner)

    def _correction(self) -> Tensor:
        """The precision is `diag(1 / cov_diag)` less this matrix's transpose times itself."""
        return whitened(self._capacitance_tril, self._factor.mT / self._diagonal.unsqueeze(-2))

    def _mahalanobis(self, offsets: Tensor) -> Tensor:
        scaled = offsets / self._diagonal
        shared = mahalanobis(self._capacitance_tril, times_vectors(self._factor.mT, scaled))
        return (offsets * scaled).sum(-1) - shared

    def _log_det(self) -> Tensor:
        return 2 * half_log_det(self._capacitance_tril) + self._diagonal.log().sum(-1)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return self._factor.square().sum(-1) + self.cov_diag

    @lazy_property
    def covariance_matrix(self) -> Tensor:
        matrix = self._factor @ self._factor.mT + self._diagonal.diag_embed()
        return matrix.expand(*self._batch_shape, -1, -1)

    @lazy_property
    def precision_matrix(self) -> Tensor:
        correction = self._correction()
        matrix = self._diagonal.reciprocal().diag_embed() - correction.mT @ correction
        return matrix.expand(*self._batch_shape, -1, -1)

    @lazy_property
    def scale_tril(self) -> Tensor:
        spread = self._diagonal.sqrt().unsqueeze(
            -1
        )  # taking it out keeps the rest well conditioned
        scaled = self._factor / spread
        root = spread * _root_of_identity_plus(scaled @ scaled.mT)
        return root.expand(*self._batch_shape, -1, -1)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        shape = self._extended_shape(sample_shape)
        shared = self.loc.new_empty((*shape[:-1], self._factor.shape[-1])).normal_()
        own = self.loc.new_empty(shape).normal_()
        return self.loc + times_vectors(self._factor, shared) + self._diagonal.sqrt() * own

    def log_prob(self, value: Tensor) -> Tensor:
        squares = self._mahalanobis(self._checked(value) - self.loc)
        return -(squares + self._log_det() + self._event_shape[0] * LOG_2PI) / 2

    def entropy(self) -> Tensor:
        return (
            self._log_det().expand(self._batch_shape) + self._event_shape[0] * (1 + LOG_2PI)
        ) / 2


def _root_of_identity_plus(matrices: Tensor) -> Tensor:
    return tinytensor.linalg.cholesky(matrices + matrices.new_ones(matrices.shape[-1]).diag())
