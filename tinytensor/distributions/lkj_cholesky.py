"""Random correlation matrices (Lewandowski, Kurowicka and Joe, 2009)."""

from __future__ import annotations

import math

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.distributions import constraints
from tinytensor.distributions.beta import Beta
from tinytensor.distributions.constraints import positive
from tinytensor.distributions.distribution import Distribution, Shape
from tinytensor.distributions.utils import broadcast_all

__all__ = ["LKJCholesky"]


class LKJCholesky(Distribution):
    """The Cholesky factor of a correlation matrix of size `dim`.

    The matrix's density goes as its determinant to the power `concentration - 1`.
    """

    arg_constraints = {"concentration": positive}
    support = constraints.corr_cholesky

    def __init__(
        self, dim: int, concentration: Tensor | float = 1.0, validate_args: bool | None = None
    ) -> None:
        if dim < 2:
            raise ValueError(f"LKJCholesky: dim must be at least 2, got {dim}")
        self.dim, (self.concentration,) = dim, broadcast_all(concentration)
        super().__init__(self.concentration.shape, (dim, dim), validate_args)

    def _rows(self) -> Tensor:
        return tinytensor.arange(
            self.dim, dtype=self.concentration.dtype, device=self.concentration.device
        )

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        """The onion method: left of the diagonal, a row has a random length and direction."""
        earlier = (self._rows() - 1).clamp(min=0)
        rest = self.concentration.detach().unsqueeze(-1) + (self.dim - 2 - earlier) / 2
        squares = Beta((earlier + 1) / 2, rest, validate_args=False).sample(sample_shape)
        noise = squares.new_empty(self._extended_shape(sample_shape)).normal_().tril(-1)
        tiny = tinytensor.finfo(noise.dtype).tiny
        left = squares.sqrt().unsqueeze(-1) * (
            noise / noise.norm(dim=-1, keepdim=True).clamp(min=tiny)
        )
        return left + (1 - left.square().sum(-1)).clamp(min=tiny).sqrt().diag_embed()

    def log_prob(self, value: Tensor) -> Tensor:
        powers = 2 * self.concentration.unsqueeze(-1) + self.dim - 3 - self._rows()[1:]
        logs = self._checked(value).diagonal(0, -2, -1)[..., 1:].log()
        size = self.dim - 1
        alpha = self.concentration + size / 2
        volume = size * (math.log(math.pi) / 2 - alpha.lgamma()) + (alpha - 0.5).mvlgamma(size)
        return (powers * logs).sum(-1) - volume
