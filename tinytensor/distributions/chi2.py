"""The chi-squared distribution."""

from __future__ import annotations

from tinytensor._tensor import Tensor
from tinytensor.distributions.constraints import positive
from tinytensor.distributions.gamma import Gamma

__all__ = ["Chi2"]


class Chi2(Gamma):
    """The sum of the squares of `df` standard normals."""

    arg_constraints = {"df": positive}

    def __init__(self, df: Tensor | float, validate_args: bool | None = None) -> None:
        super().__init__(df * 0.5, 0.5, validate_args)

    @property
    def df(self) -> Tensor:
        return 2 * self.concentration
