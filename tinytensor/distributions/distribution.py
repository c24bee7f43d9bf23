"""The base of every probability distribution."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

from tinytensor._tensor import Tensor
from tinytensor._types import Size
from tinytensor.autograd import no_grad
from tinytensor.distributions import constraints
from tinytensor.distributions.utils import lazy_property
from tinytensor.operators._indices import of_every_example

__all__ = ["Distribution"]

Shape = Sequence[int]


def _is_ours(kind: Any) -> bool:
    return kind.__module__.startswith(f"{__package__}.")


class Distribution:
    """A batch of distributions, of `batch_shape`, over tensors of `event_shape`.

    Draws have the shape `sample_shape + batch_shape + event_shape`. A subclass stores its
    parameters, lists their valid values in `arg_constraints`, and then calls this constructor,
    which checks them unless `validate_args` is false. `support` holds the values it can draw.
    """

    has_rsample: Any = False
    has_enumerate_support: Any = False
    _validate_args = __debug__

    def __init__(
        self, batch_shape: Shape = (), event_shape: Shape = (), validate_args: bool | None = None
    ) -> None:
        self._batch_shape, self._event_shape = Size(batch_shape), Size(event_shape)
        if validate_args is not None:
            self._validate_args = validate_args
        if self._validate_args:
            self._validate_parameters()

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        """Say whether parameters and values are checked. A check waits for the device."""
        if value not in (True, False):
            raise ValueError(f"set_default_validate_args: takes True or False, got {value!r}")
        Distribution._validate_args = value

    def _declared(self, name: str) -> Any:
        try:
            return getattr(self, name)
        except NotImplementedError:
            message = f"{type(self).__name__}: define {name!r}, or pass validate_args=False"
            warnings.warn(message, stacklevel=4)
            return None

    def _is_lazy(self, name: str) -> bool:
        return isinstance(getattr(type(self), name, None), lazy_property)

    def _validate_parameters(self) -> None:
        for name, constraint in (self._declared("arg_constraints") or {}).items():
            if not constraints.is_dependent(constraint) and (
                name in vars(self) or not self._is_lazy(name)
            ):
                self._require(name, getattr(self, name), constraint)

    def _require(self, name: str, value: Any, constraint: constraints.Constraint) -> None:
        valid: Any = constraint.check(value)
        valid = of_every_example(valid)
        if valid is not True and (valid is False or not (valid.is_meta or valid.all())):
            raise ValueError(f"{type(self).__name__}: {name} must be in {constraint}, got {value}")

    def _validate_sample(self, value: Tensor) -> None:
        name = type(self).__name__
        if not isinstance(value, Tensor):
            raise ValueError(f"{name}: the value must be a tensor, got {type(value).__name__}")
        shape, event, expected = value.shape, self._event_shape, self._extended_shape()
        sizes = zip(shape[::-1], expected[::-1], strict=False)
        if (event and shape[-len(event) :] != event) or any(
            a != b and 1 not in (a, b) for a, b in sizes
        ):
            raise ValueError(
                f"{name}: a value of shape {tuple(shape)} does not fit the batch shape "
                f"{tuple(self._batch_shape)} and event shape {tuple(event)}"
            )
        if (support := self._declared("support")) is not None:
            self._require("the value", value, support)

    def _checked(self, value: Tensor) -> Tensor:
        if self._validate_args:
            self._validate_sample(value)
        return value

    def _extended_shape(self, sample_shape: Shape = ()) -> Size:
        return Size((*sample_shape, *self._batch_shape, *self._event_shape))

    def _lacks(self, what: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__}: has no {what}")

    @property
    def batch_shape(self) -> Size:
        return self._batch_shape

    @property
    def event_shape(self) -> Size:
        return self._event_shape

    @property
    def arg_constraints(self) -> Any:
        raise self._lacks("arg_constraints")

    @property
    def support(self) -> Any:
        raise self._lacks("support")

    @property
    def mean(self) -> Tensor:
        raise self._lacks("mean")

    @property
    def mode(self) -> Tensor:
        raise self._lacks("mode")

    @property
    def variance(self) -> Tensor:
        raise self._lacks("variance")

    @property
    def stddev(self) -> Tensor:
        return self.variance.sqrt()

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        """Draws that have no gradient."""
        with no_grad():
            return self.rsample(sample_shape)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        """Draws that are differentiable functions of the parameters."""
        raise self._lacks("rsample")

    def sample_n(self, n: int) -> Tensor:
        """An older spelling of `sample((n,))`."""
        return self.sample(Size((n,)))

    def log_prob(self, value: Tensor) -> Tensor:
        """The logarithm of the density or of the probability."""
        raise self._lacks("log_prob")

    def cdf(self, value: Tensor) -> Tensor:
        """The probability of a draw that is at most `value`."""
        raise self._lacks("cdf")

    def icdf(self, value: Tensor) -> Tensor:
        """The quantile function, which undoes `cdf`."""
        raise self._lacks("icdf")

    def enumerate_support(self, expand: bool = True) -> Tensor:
        """Every possible value along a new first dimension, repeated over the batch if `expand`."""
        raise self._lacks("enumerate_support")

    def entropy(self) -> Tensor:
        """The mean of `-log_prob`."""
        raise self._lacks("entropy")

    def perplexity(self) -> Tensor:
        """`exp(entropy)`."""
        return self.entropy().exp()

    def _get_checked_instance(self, cls: Any, _instance: Any = None) -> Any:
        """An empty object for the `expand` of `cls` to fill."""
        if _instance is None and type(self).__init__ is not cls.__init__:
            raise self._lacks("'expand', which a subclass with its own __init__ must define")
        return object.__new__(type(self)) if _instance is None else _instance

    def expand(self, batch_shape: Shape, _instance: Any = None) -> Any:
        """The same distribution with a larger batch, which shares our parameters' memory."""
        builtin: Any = next(filter(_is_ours, type(self).__mro__))
        if builtin.__init__ is Distribution.__init__:
            raise self._lacks("expand")
        new, batch, old = (
            self._get_checked_instance(builtin, _instance),
            Size(batch_shape),
            self.batch_shape,
        )
        theirs, given = set(vars(new)), getattr(self, "_given", None)
        tables = [vars(kind).get("arg_constraints") for kind in builtin.__mro__]
        batched = set(self.arg_constraints).union(*(t for t in tables if isinstance(t, dict)))
        for name, value in vars(self).items():
            if name in theirs or (self._is_lazy(name) and name != given):
                continue
            if isinstance(value, Distribution):
                value = value.expand(batch + value.batch_shape[len(old) :])
            elif isinstance(value, Tensor) and name in batched:
                value = value.expand(batch + value.shape[len(old) :])
            vars(new)[name] = value
        new._batch_shape = batch
        return new

    def __repr__(self) -> str:
        given = {name: vars(self)[name] for name in self.arg_constraints if name in vars(self)}
        parts = (f"{name}: {v if v.numel() == 1 else v.shape}" for name, v in given.items())
        return f"{type(self).__name__}({', '.join(parts)})"
