"""The multivariate normal distribution."""

from __future__ import annotations

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.distributions import constraints
from tinytensor.distributions._gaussian import Covariant, half_log_det, mahalanobis, times_vectors
from tinytensor.distributions._numerics import LOG_2PI
from tinytensor.distributions.constraints import real_vector
from tinytensor.distributions.distribution import Shape

__all__ = ["MultivariateNormal"]


class MultivariateNormal(Covariant):
    """Normal vectors around `loc`. Give the covariance, its inverse or its Cholesky factor."""

    arg_constraints = {
        "loc": real_vector,
        "covariance_matrix": constraints.positive_definite,
        "precision_matrix": constraints.positive_definite,
        "scale_tril": constraints.lower_cholesky,
    }
    support, has_rsample = real_vector, True

    def __init__(
        self,
        loc: Tensor,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        if loc.dim() < 1:
            raise ValueError("MultivariateNormal: loc must have at least one dimension")
        matrix = self._choose(covariance_matrix, precision_matrix, scale_tril)
        batch = tinytensor.broadcast_shapes(loc.shape[:-1], matrix.shape[:-2])
        self.loc = loc.expand(*batch, -1)
        vars(self)[self._given] = matrix  # checked before the batch repeats it
        super().__init__(batch, loc.shape[-1:], validate_args)
        self._factorize(matrix)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return self._unbroadcasted_scale_tril.square().sum(-1).expand(self._extended_shape())

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        noise = self.loc.new_empty(self._extended_shape(sample_shape)).normal_()
        return self.loc + times_vectors(self._unbroadcasted_scale_tril, noise)

    def log_prob(self, value: Tensor) -> Tensor:
        root = self._unbroadcasted_scale_tril
        squares = mahalanobis(root, self._checked(value) - self.loc)
        return -(squares + self._event_shape[0] * LOG_2PI) / 2 - half_log_det(root)

    def entropy(self) -> Tensor:
        volume = half_log_det(self._unbroadcasted_scale_tril).expand(self._batch_shape)
        return volume + self._event_shape[0] * (1 + LOG_2PI) / 2
