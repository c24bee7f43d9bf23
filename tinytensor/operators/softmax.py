"""Softmax and its logarithm."""

from __future__ import annotations

import warnings

from tinytensor._cext.dtypes import DType
from tinytensor._cext.tensor import wrap_dim
from tinytensor._tensor import Tensor
from tinytensor.operators._precision import HALVES, check_floating
from tinytensor.operators.declare import NN, composite, fused


def _below_maximum(input: Tensor, dim: int) -> Tensor:
    """Softmax ignores a shared offset, and this one keeps `exp` from overflowing."""
    return input - input.detach().amax(dim, keepdim=True) if input.numel() else input


@fused()
def _softmax(input: Tensor, dim: int) -> Tensor:
    if input.dtype in HALVES:
        return _softmax(input.float(), dim).to(input.dtype)
    powers = _below_maximum(input, dim).exp()
    return (powers / powers.sum(dim, keepdim=True)).contiguous()


@fused()
def _softmax_backward(grad: Tensor, result: Tensor, dim: int) -> Tensor:
    return result * (grad - (grad * result).sum(dim, keepdim=True))


_softmax.gradient(lambda grad, result, dim: _softmax_backward(grad, result, dim))


@fused()
def _log_softmax(input: Tensor, dim: int) -> Tensor:
    if input.dtype in HALVES:
        return _log_softmax(input.float(), dim).to(input.dtype)
    shifted = _below_maximum(input, dim)
    return (shifted - shifted.exp().sum(dim, keepdim=True).log()).contiguous()


@fused()
def _log_softmax_backward(grad: Tensor, result: Tensor, dim: int) -> Tensor:
    return grad - result.exp() * grad.sum(dim, keepdim=True)


_log_softmax.gradient(lambda grad, result, dim: _log_softmax_backward(grad, result, dim))


def _checked(name: str, input: Tensor, dim: int, dtype: DType | None) -> tuple[Tensor, int]:
    input = input if dtype is None else input.to(dtype)
    check_floating(name, input)
    return input, wrap_dim(dim, input.ndim, name)


@composite()
def softmax(input: Tensor, dim: int, dtype: DType | None = None) -> Tensor:
    """`exp(input)`, scaled to sum to 1 along `dim`. The input is first converted to `dtype`."""
    return _softmax(*_checked("softmax", input, dim, dtype))


@composite()
def log_softmax(input: Tensor, dim: int, dtype: DType | None = None) -> Tensor:
    """The logarithm of `softmax`, accurate also where that would round to 0."""
    return _log_softmax(*_checked("log_softmax", input, dim, dtype))


def _class_dim(name: str, input: Tensor, dim: int | None, stacklevel: int) -> int:
    """With no `dim`, old programs expect the channel dimension of an image or a batch."""
    if dim is None:
        dim = 0 if input.ndim in (0, 1, 3) else 1
        warnings.warn(f"{name}: no dim was given, so {dim} is used", stacklevel=stacklevel)
    return dim


@composite(NN, name="softmax")
def _nn_softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: DType | None = None
) -> Tensor:
    """`tinytensor.softmax`."""
    return softmax(input, _class_dim("softmax", input, dim, _stacklevel), dtype)


@composite(NN, name="log_softmax")
def _nn_log_softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: DType | None = None
) -> Tensor:
    """`tinytensor.log_softmax`."""
    return log_softmax(input, _class_dim("log_softmax", input, dim, _stacklevel), dtype)


@composite(NN)
def softmin(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: DType | None = None
) -> Tensor:
    """The softmax of `-input`."""
    return softmax(-input, _class_dim("softmin", input, dim, _stacklevel), dtype)
