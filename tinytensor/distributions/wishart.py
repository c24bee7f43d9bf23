"""The Wishart distribution."""

from __future__ import annotations

import math
from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.distributions import constraints
from tinytensor.distributions._gaussian import Covariant, half_log_det
from tinytensor.distributions.chi2 import Chi2
from tinytensor.distributions.distribution import Shape
from tinytensor.distributions.exp_family import ExponentialFamily
from tinytensor.distributions.utils import vec_to_tril_matrix

__all__ = ["Wishart"]


class Wishart(Covariant, ExponentialFamily):
    """The sum of the outer products of `df` normal vectors, given as for `MultivariateNormal`."""

    support, has_rsample, _mean_carrier_measure = constraints.positive_definite, True, 0

    def __init__(
        self,
        df: Tensor | float,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        if sum(form is None for form in (covariance_matrix, precision_matrix, scale_tril)) != 2:
            raise AssertionError("Wishart: give exactly one of the three matrices")
        matrix = self._choose(covariance_matrix, precision_matrix, scale_tril)
        count = df if isinstance(df, Tensor) else matrix.new_tensor(df)
        batch, size = tinytensor.broadcast_shapes(count.shape, matrix.shape[:-2]), matrix.shape[-1]
        self._require("df", count, constraints.greater_than(size - 1))
        self.df, vars(self)[self._given] = count.expand(batch), matrix
        super().__init__(batch, matrix.shape[-2:], validate_args)
        self._factorize(matrix)

    @property
    def arg_constraints(self) -> Any:
        return {
            "covariance_matrix": constraints.positive_definite,
            "precision_matrix": constraints.positive_definite,
            "scale_tril": constraints.lower_cholesky,
            "df": constraints.greater_than(self._event_shape[0] - 1),
        }

    @property
    def mean(self) -> Tensor:
        return self.df[..., None, None] * self.covariance_matrix

    @property
    def mode(self) -> Tensor:
        excess = self.df - self._event_shape[0] - 1
        return excess.masked_fill(excess <= 0, math.nan)[..., None, None] * self.covariance_matrix

    @property
    def variance(self) -> Tensor:
        own = self.covariance_matrix.diagonal(0, -2, -1)
        pairs = self.covariance_matrix.square() + own.unsqueeze(-1) * own.unsqueeze(-2)
        return self.df[..., None, None] * pairs

    def _degrees(self) -> Tensor:
        """Those of the chi-squared variables in Bartlett's decomposition."""
        return self.df.unsqueeze(-1) - tinytensor.arange(
            self._event_shape[0], device=self.df.device
        )

    def _draw(self, sample_shape: Shape) -> Tensor:
        squares, size = Chi2(self._degrees(), False).rsample(sample_shape), self._event_shape[0]
        below = squares.new_empty((*squares.shape[:-1], size * (size - 1) // 2)).normal_()
        diagonal = squares.sqrt().clamp(min=tinytensor.finfo(squares.dtype).eps).diag_embed()
        root = self._unbroadcasted_scale_tril @ (diagonal + vec_to_tril_matrix(below, -1))
        return root @ root.mT

    def rsample(self, sample_shape: Shape = (), max_try_correction: int | None = None) -> Tensor:
        """A draw that rounding made singular is drawn again, up to `max_try_correction` times."""
        tries = 10 if max_try_correction is None else max_try_correction
        if tries:
            self._draw(sample_shape)  # PyTorch discards one, and a seed should give its draws
        draws = self._draw(sample_shape)
        for _ in range(tries):
            if draws.is_meta or (sound := self.support.check(draws)).all():
                break
            draws = draws.where(sound[..., None, None], self._draw(sample_shape))
        return draws

    def log_prob(self, value: Tensor) -> Tensor:
        size, root = self._event_shape[0], self._unbroadcasted_scale_tril
        log_det = tinytensor.linalg.slogdet(self._checked(value)).logabsdet
        trace = (self.precision_matrix * value).sum((-2, -1))
        volume = self.df * (half_log_det(root) + size * math.log(2) / 2) + (self.df / 2).mvlgamma(
            size
        )
        return ((self.df - size - 1) * log_det - trace) / 2 - volume

    def entropy(self) -> Tensor:
        size, root = self._event_shape[0], self._unbroadcasted_scale_tril
        volume = (size + 1) * (half_log_det(root) + size * math.log(2) / 2)
        digammas = (self.df - size - 1) * (self._degrees() / 2).digamma().sum(-1)
        return volume + (self.df / 2).mvlgamma(size) + (self.df * size - digammas) / 2

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        return -self.precision_matrix / 2, (self.df - self._event_shape[0] - 1) / 2

    def _log_normalizer(self, x: Tensor, y: Tensor) -> Tensor:
        size = self._event_shape[0]
        half_df = y + (size + 1) / 2
        return half_df.mvlgamma(size) - half_df * tinytensor.linalg.slogdet(-x).logabsdet
