"""What the distributions share that take either `probs` or `logits`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tinytensor._tensor import Tensor
from tinytensor._types import Size
from tinytensor.distributions.distribution import Distribution
from tinytensor.distributions.utils import (
    broadcast_all,
    lazy_property,
    logits_to_probs,
    probs_to_logits,
)


class Chances(Distribution):
    """Stores the form that was given, and derives the other on first use."""

    _is_binary = True

    def _choose(self, probs: Any, logits: Any) -> Any:
        if (probs is None) == (logits is None):
            raise ValueError(f"{type(self).__name__}: give exactly one of probs and logits")
        self._given = "logits" if probs is None else "probs"
        return logits if probs is None else probs

    def _store(self, probs: Any, logits: Any) -> Size:
        (chances,) = broadcast_all(self._choose(probs, logits))
        setattr(self, self._given, chances)
        return chances.shape

    def _store_with_count(self, total_count: Any, probs: Any, logits: Any) -> Size:
        chances = self._choose(probs, logits)
        if not isinstance(chances, Tensor) and isinstance(total_count, Tensor):
            total_count = total_count * 1.0  # or the chance would be rounded to an integer
        count, chances = broadcast_all(total_count, chances)
        self.total_count = count.type_as(chances)
        setattr(self, self._given, chances)
        return chances.shape

    @lazy_property
    def probs(self) -> Tensor:
        return logits_to_probs(self.logits, self._is_binary)

    @lazy_property
    def logits(self) -> Tensor:
        return probs_to_logits(self.probs, self._is_binary)

    @lazy_property
    def _param(self) -> Tensor:
        return getattr(self, self._given)

    @property
    def param_shape(self) -> Size:
        return self._param.shape


def over_batch(values: Tensor, batch_shape: Sequence[int], expand: bool) -> Tensor:
    """Put the batch's dimensions after the first one, as `enumerate_support` does."""
    count, *event = values.shape
    values = values.view(count, *[1] * len(batch_shape), *event)
    return values.expand(count, *batch_shape, *event) if expand else values


def forwarded(holder: str, name: str) -> Any:
    """A property that reads `name` from the distribution in the attribute `holder`."""
    return property(lambda self: getattr(getattr(self, holder), name))
