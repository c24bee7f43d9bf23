"""Joins part of a batch into one event."""

from __future__ import annotations

from typing import Any, Generic, TypeVar

from tinytensor._tensor import Tensor
from tinytensor.distributions import constraints
from tinytensor.distributions._chances import forwarded
from tinytensor.distributions.distribution import Distribution, Shape
from tinytensor.distributions.utils import _sum_rightmost

__all__ = ["Independent"]

_Base = TypeVar("_Base", bound=Distribution)


class Independent(Distribution, Generic[_Base]):
    """Takes the last `reinterpreted_batch_ndims` dimensions of a batch as parts of one event."""

    arg_constraints = {}
    has_rsample = forwarded("base_dist", "has_rsample")
    mean, mode = forwarded("base_dist", "mean"), forwarded("base_dist", "mode")
    variance = forwarded("base_dist", "variance")

    def __init__(
        self,
        base_distribution: _Base,
        reinterpreted_batch_ndims: int,
        validate_args: bool | None = None,
    ) -> None:
        batch = base_distribution.batch_shape
        if not 0 <= (kept := len(batch) - reinterpreted_batch_ndims) <= len(batch):
            raise ValueError(
                f"Independent: cannot take {reinterpreted_batch_ndims} dimensions of {batch}"
            )
        self.base_dist, self.reinterpreted_batch_ndims = (
            base_distribution,
            reinterpreted_batch_ndims,
        )
        super().__init__(batch[:kept], batch[kept:] + base_distribution.event_shape, validate_args)

    @property
    def has_enumerate_support(self) -> bool:
        return not self.reinterpreted_batch_ndims and self.base_dist.has_enumerate_support

    @constraints.dependent_property
    def support(self) -> Any:
        inner, dims = self.base_dist.support, self.reinterpreted_batch_ndims
        return constraints.independent(inner, dims) if dims else inner

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return self.base_dist.sample(sample_shape)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return self.base_dist.rsample(sample_shape)

    def log_prob(self, value: Tensor) -> Tensor:
        return _sum_rightmost(self.base_dist.log_prob(value), self.reinterpreted_batch_ndims)

    def entropy(self) -> Tensor:
        return _sum_rightmost(self.base_dist.entropy(), self.reinterpreted_batch_ndims)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        if self.reinterpreted_batch_ndims:
            raise self._lacks("enumeration of the combinations of its parts")
        return self.base_dist.enumerate_support(expand)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.base_dist}, {self.reinterpreted_batch_ndims})"
