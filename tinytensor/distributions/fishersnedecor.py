"""The F distribution."""

from __future__ import annotations

import math

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.distributions._numerics import log_beta
from tinytensor.distributions.constraints import positive
from tinytensor.distributions.distribution import Distribution, Shape
from tinytensor.distributions.gamma import Gamma
from tinytensor.distributions.utils import broadcast_all

__all__ = ["FisherSnedecor"]


class FisherSnedecor(Distribution):
    """The ratio of the mean squares of `df1` and of `df2` standard normals."""

    arg_constraints = {"df1": positive, "df2": positive}
    support, has_rsample = positive, True

    def __init__(
        self, df1: Tensor | float, df2: Tensor | float, validate_args: bool | None = None
    ) -> None:
        self.df1, self.df2 = broadcast_all(df1, df2)
        super().__init__(self.df1.shape, validate_args=validate_args)

    def _df2_above(self, least: int) -> Tensor:
        return self.df2.masked_fill(self.df2 <= least, math.nan)

    @property
    def mean(self) -> Tensor:
        return self._df2_above(2) / (self._df2_above(2) - 2)

    @property
    def mode(self) -> Tensor:
        return (1 - 2 / self.df1).masked_fill(self.df1 <= 2, math.nan) * self.df2 / (self.df2 + 2)

    @property
    def variance(self) -> Tensor:
        df1, df2 = self.df1, self._df2_above(4)
        return 2 * (df2 / (df2 - 2)).square() * (df1 + df2 - 2) / (df1 * (df2 - 4))

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        over, under = (
            Gamma(df / 2, df, False).rsample(sample_shape) for df in (self.df1, self.df2)
        )
        return (over / under).clamp(min=tinytensor.finfo(over.dtype).tiny)

    def log_prob(self, value: Tensor) -> Tensor:
        a, b, ratio = self.df1 / 2, self.df2 / 2, self.df1 / self.df2
        powers = (a - 1) * self._checked(value).log() - (a + b) * (ratio * value).log1p()
        return powers + (a * ratio.log() - log_beta(a, b))
