"""The categorical distribution."""

from __future__ import annotations

import math
from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.distributions import constraints
from tinytensor.distributions._chances import Chances, forwarded, over_batch
from tinytensor.distributions.constraints import real_vector, simplex
from tinytensor.distributions.distribution import Distribution, Shape

__all__ = ["Categorical"]


class Categorical(Chances):
    """An index into the last dimension of `probs` or `logits`, which need not be normalised."""

    arg_constraints = {"probs": simplex, "logits": real_vector}
    has_enumerate_support, _is_binary = True, False

    def __init__(
        self,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        weights = self._choose(probs, logits)
        if weights.dim() < 1:
            raise ValueError(f"Categorical: {self._given} must have at least one dimension")
        if probs is None:
            self.logits = (weights if weights.is_floating_point() else weights * 1.0).log_softmax(
                -1
            )
        else:
            self.probs = weights / weights.sum(-1, keepdim=True)
        self._num_events = weights.shape[-1]
        super().__init__(weights.shape[:-1], validate_args=validate_args)

    @constraints.dependent_property(is_discrete=True, event_dim=0)
    def support(self) -> Any:
        return constraints.integer_interval(0, self._num_events - 1)

    @property
    def mean(self) -> Tensor:
        return self.probs.new_full(self._batch_shape, math.nan)

    @property
    def mode(self) -> Tensor:
        return self.probs.argmax(-1)

    @property
    def variance(self) -> Tensor:
        return self.mean

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        rows = self.probs.detach().reshape(-1, self._num_events)
        draws = rows.multinomial(math.prod(sample_shape), replacement=True)
        return draws.T.reshape(self._extended_shape(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        index, logits = self._checked(value).long().unsqueeze(-1), self.logits
        if value.shape != self._batch_shape:
            index, logits = tinytensor.broadcast_tensors(index, logits)
        return logits.gather(-1, index[..., :1]).squeeze(-1)

    def entropy(self) -> Tensor:
        finite = self.logits.clamp(min=tinytensor.finfo(self.logits.dtype).min)
        return -(self.probs * finite).sum(-1)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        values = tinytensor.arange(self._num_events, device=self._param.device)
        return over_batch(values, self._batch_shape, expand)


class OverCategories(Distribution):
    """A distribution over vectors that have an element for each category."""

    arg_constraints = Categorical.arg_constraints
    probs, logits = forwarded("_categorical", "probs"), forwarded("_categorical", "logits")
    _param, param_shape = (
        forwarded("_categorical", "_param"),
        forwarded("_categorical", "param_shape"),
    )

    def __init__(
        self,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._categorical = Categorical(probs, logits, validate_args=False)
        super().__init__(self.param_shape[:-1], self.param_shape[-1:], validate_args)

    def _validate_parameters(self) -> None:
        given = self._categorical._given
        self._require(given, self._param, self.arg_constraints[given])
