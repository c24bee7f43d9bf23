"""Dropout: zero a random part of a tensor, and scale up the rest so that its mean stays."""

from __future__ import annotations

import warnings
from collections.abc import Callable

from tinytensor._cext.dtypes import bool_
from tinytensor._tensor import Tensor
from tinytensor.operators.declare import FUNCTION, IN_PLACE_FUNCTION, NN, composite, fused
from tinytensor.operators.factories import empty_like


@fused()
def _scale_kept(input: Tensor, mask: Tensor, keep: float) -> Tensor:
    """`input / keep` where the bool `mask`, which broadcasts to it, is true, and 0 elsewhere."""
    return input * (mask.to(input.dtype) / keep)


_scale_kept.gradient(lambda grad, mask, keep: _scale_kept(grad, mask, keep))


def _check_chance(name: str, p: float, error: type[Exception] = RuntimeError) -> None:
    if not 0 <= p <= 1:
        raise error(f"{name}: 'p' must be between 0 and 1, got {p}")


def _rescale(input: Tensor, mask: Tensor, p: float) -> Tensor:
    return _scale_kept(input, mask, 1 - p)


def _drop(
    name: str,
    input: Tensor,
    p: float,
    training: bool,
    inplace: bool,
    channels: int = 0,
    apply: Callable[[Tensor, Tensor, float], Tensor] = _rescale,
) -> Tensor:
    """If `channels` is not 0, one draw decides for all that shares that many leading indices."""
    _check_chance(name, p, ValueError)
    if not training or p == 0 or input.numel() == 0:
        return input
    if p == 1:
        return input.mul_(0) if inplace else input * 0
    if not input.dtype.is_floating_point:
        raise NotImplementedError(f"{name}: needs a floating-point tensor, got {input.dtype._name}")
    if input.ndim < channels:
        raise RuntimeError(f"{name}: needs a batch and a channel dimension, got {input.shape}")
    if channels:
        shape = (*input.shape[:channels], *[1] * (input.ndim - channels))
        mask = input.new_empty(shape, dtype=bool_)
    else:
        mask = empty_like(input, dtype=bool_)
    result = apply(input, mask.bernoulli_(1 - p), p)
    return input.copy_(result) if inplace else result


@composite(NN)
def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """While `training`, zero each element with probability `p`."""
    return _drop("dropout", input, p, training, inplace)


@composite(FUNCTION | IN_PLACE_FUNCTION, name="dropout")
def _dropout(input: Tensor, p: float, train: bool) -> Tensor:
    """If `train`, zero each element with probability `p`."""
    _check_chance("dropout", p)
    return _drop("dropout", input, p, train, False)


@composite(NN)
def dropout1d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """Zero whole channels of a (batch, channel, length) tensor. The batch may be left out."""
    if input.ndim not in (2, 3):
        raise RuntimeError(f"dropout1d: expected 2 or 3 dimensions, got {input.ndim}")
    return _drop("dropout1d", input, p, training, inplace, input.ndim - 1)


@composite(NN)
def dropout2d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """Zero whole channels of a (batch, channel, height, width) tensor."""
    if input.ndim != 4:
        warnings.warn(
            f"dropout2d: expected 4 dimensions, got {input.ndim}; the first two are taken as batch "
            "and channel",
            stacklevel=2,
        )
    return _drop("dropout2d", input, p, training, inplace, 2)


@composite(NN)
def dropout3d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """Zero whole channels of a (batch, channel, depth, height, width) tensor, or of one item."""
    if input.ndim not in (4, 5):
        warnings.warn(
            f"dropout3d: expected 4 or 5 dimensions, got {input.ndim}; the first is the channel",
            stacklevel=2,
        )
    return _drop("dropout3d", input, p, training, inplace, 2 if input.ndim == 5 else 1)
