"""The rarer kinds of dropout, and sampling from a softmax."""

from __future__ import annotations

import warnings

from tinytensor._cext.dtypes import bool_
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Operand
from tinytensor.operators.declare import FUNCTION, IN_PLACE_FUNCTION, NN, composite
from tinytensor.operators.dropout import _check_chance, _drop, _rescale
from tinytensor.operators.factories import empty_like, ones_like
from tinytensor.operators.rectifiers import _SELU_ALPHA, _SELU_SCALE


def _saturate(input: Tensor, mask: Tensor, p: float) -> Tensor:
    """Dropped elements go to SELU's lower limit, and then mean 0 and variance 1 are restored."""
    limit = -_SELU_ALPHA * _SELU_SCALE
    gain = ((1 - p) * (1 + p * limit**2)) ** -0.5
    kept = mask.to(input.dtype)
    return (input * (kept * gain)).add_(1 - p - kept, alpha=limit * gain)


@composite(NN, name="alpha_dropout")
def nn_alpha_dropout(
    input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False
) -> Tensor:
    """Dropout for networks of `selu`, which keeps a mean of 0 and a variance of 1."""
    return _drop("alpha_dropout", input, p, training, inplace, 0, _saturate)


@composite(NN, name="feature_alpha_dropout")
def nn_feature_alpha_dropout(
    input: Tensor, p: float = 0.5, training: bool = False, inplace: bool = False
) -> Tensor:
    """`alpha_dropout` of whole channels of a (batch, channel, ...) tensor."""
    return _drop("feature_alpha_dropout", input, p, training, inplace, 2, _saturate)


@composite(FUNCTION | IN_PLACE_FUNCTION)
def alpha_dropout(input: Tensor, p: float, train: bool) -> Tensor:
    """`nn.functional.alpha_dropout`."""
    _check_chance("alpha_dropout", p)
    return nn_alpha_dropout(input, p, train)


@composite(FUNCTION | IN_PLACE_FUNCTION)
def feature_alpha_dropout(input: Tensor, p: float, train: bool) -> Tensor:
    """`nn.functional.feature_alpha_dropout`."""
    _check_chance("feature_alpha_dropout", p)
    return nn_feature_alpha_dropout(input, p, train)


@composite(FUNCTION | IN_PLACE_FUNCTION)
def feature_dropout(input: Tensor, p: float, train: bool) -> Tensor:
    """If `train`, zero whole channels of a (batch, channel, ...) tensor."""
    _check_chance("feature_dropout", p)
    return _drop("feature_dropout", input, p, train, False, 2)


@composite(FUNCTION)
def native_dropout(input: Tensor, p: float, train: bool | None) -> tuple[Tensor, Tensor]:
    """The result of `dropout`, and the mask of what it kept. A `train` of None is true."""
    _check_chance("native_dropout", p)
    if train is False:
        return input.clone(), ones_like(input, dtype=bool_)
    mask = empty_like(input, dtype=bool_).bernoulli_(1 - p)
    return input * 0 if p == 1 else _rescale(input, mask, p), mask


@composite(NN)
def gumbel_softmax(
    logits: Tensor, tau: Operand = 1, hard: bool = False, eps: float = 1e-10, dim: int = -1
) -> Tensor:
    """A differentiable draw from `softmax(logits)`, which nears one-hot as `tau` nears 0.

    With `hard` the values are one-hot, and the gradient stays that of the soft draw.
    """
    if eps != 1e-10:
        warnings.warn("gumbel_softmax: 'eps' is deprecated and has no effect", stacklevel=2)
    soft = ((logits - logits.new_empty(logits.shape).exponential_().log()) / tau).softmax(dim)
    if not hard:
        return soft
    chosen = soft.new_zeros(soft.shape).scatter_(dim, soft.argmax(dim, keepdim=True), 1)
    return chosen - soft.detach() + soft
