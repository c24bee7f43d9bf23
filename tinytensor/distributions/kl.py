"""The Kullback-Leibler divergence, and the table of its formulas for pairs of classes."""

from __future__ import annotations

import functools
import importlib
import warnings
from collections.abc import Callable
from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.distributions.distribution import Distribution

__all__ = ["kl_divergence", "register_kl"]

_Formula = Callable[[Any, Any], Tensor]
_KL_REGISTRY: dict[tuple[type, type], _Formula] = {}


def register_kl(type_p: type, type_q: type) -> Callable[[_Formula], _Formula]:
    """A decorator for the function of (p, q) that serves these two classes and their subclasses."""
    if not (isinstance(type_p, type) and isinstance(type_q, type)):
        raise TypeError(f"register_kl: needs two classes, got {type_p!r} and {type_q!r}")

    def register(formula: _Formula) -> _Formula:
        _KL_REGISTRY[type_p, type_q] = formula
        _dispatch_kl.cache_clear()
        return formula

    return register


@functools.cache
def _dispatch_kl(type_p: type, type_q: type) -> Any:
    """The formula for the nearest base classes. The class of `p` settles a doubt."""
    table = importlib.import_module(f"{__package__}._divergences").FORMULAS | _KL_REGISTRY
    fits = [(p, q) for p in type_p.__mro__ for q in type_q.__mro__ if (p, q) in table]
    if not fits:
        return NotImplemented
    if table[fits[0]] is not table[min(fits, key=lambda pair: type_q.__mro__.index(pair[1]))]:
        message = f"kl_divergence: two formulas fit {type_p.__name__} and {type_q.__name__}"
        warnings.warn(f"{message}; register one for that pair", RuntimeWarning, stacklevel=3)
    return table[fits[0]]


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """The mean of `p.log_prob(x) - q.log_prob(x)` over draws from `p`, for each in the batch."""
    formula = _dispatch_kl(type(p), type(q))  # type: ignore[arg-type]
    if formula is NotImplemented:
        raise NotImplementedError(
            f"kl_divergence: has no formula for {type(p).__name__} and {type(q).__name__}; "
            "add one with register_kl"
        )
    return formula(p, q)
