"""The steps of SGD and Adam, and the scaling in dropout: each is one pass instead of several."""

from __future__ import annotations

from typing import Any

from tinytensor._cext.dtypes import float64
from tinytensor._cext.layout import allocate_like, likely_format
from tinytensor._tensor import Tensor
from tinytensor_cuda import maps
from tinytensor_cuda.fused import offered
from tinytensor_cuda.fused.rows import takes
from tinytensor_cuda.launch import BLOCK, blocks_for, kernel


def _applies(
    parameter: Tensor, states: tuple[Tensor | None, ...], numbers: tuple[Any, ...]
) -> bool:
    """The kernels see flat arrays of one dtype, and plain numbers."""
    form = parameter.dtype, parameter.shape, parameter.stride()
    return (
        takes(parameter)
        and parameter.is_contiguous(memory_format=likely_format(parameter))
        and all(t is None or (t.dtype, t.shape, t.stride()) == form for t in states)
        and not any(isinstance(number, Tensor) for number in numbers)
    )


def _step(name: str, parameter: Tensor, states: tuple[Tensor | None, ...], *numbers: Any) -> None:
    real = "d" if parameter.dtype is float64 else "f"
    words = ["q P", *"P" * len(states), *("?" if type(n) is bool else real for n in numbers)]
    run, count = kernel("optimizers.cu", name, " ".join(words), parameter.dtype), parameter.numel()
    run(parameter._backend, blocks_for(count), BLOCK, count, parameter, *states, *numbers)


@offered
def sgd_step(
    parameter: Tensor,
    grad: Tensor,
    velocity: Tensor | None,
    lr: float,
    momentum: float,
    dampening: float,
    weight_decay: float,
    nesterov: bool,
    maximize: bool,
) -> Any:
    states = grad, velocity
    if not _applies(parameter, states, (lr, momentum, dampening, weight_decay)):
        return NotImplemented
    numbers = map(float, (-1 if maximize else 1, weight_decay, lr, momentum, 1 - dampening))
    return _step("sgd_step", parameter, states, *numbers, bool(nesterov))


@offered
def adam_step(
    parameter: Tensor,
    grad: Tensor,
    mean: Tensor,
    square: Tensor,
    peak: Tensor | None,
    lr: float,
    beta1: float,
    beta2: float,
    eps: float,
    weight_decay: float,
    decoupled: bool,
    maximize: bool,
    step: float,
) -> Any:
    states = grad, mean, square, peak
    if not _applies(parameter, states, (lr, beta1, beta2, eps, weight_decay)):
        return NotImplemented
    decay, shrink = (0, 1 - lr * weight_decay) if decoupled else (weight_decay, 1)
    rate, unbias = lr / (1 - beta1**step), (1 - beta2**step) ** -0.5
    numbers = -1 if maximize else 1, decay, shrink, rate, 1 - beta1, beta2, 1 - beta2, unbias, eps
    return _step("adam_step", parameter, states, *map(float, numbers))


@offered
def scale_kept(input: Tensor, mask: Tensor, keep: float) -> Any:
    if not takes(input) or not keep:
        return NotImplemented
    out = allocate_like(input, None, input._backend)
    maps.map("add_product", out, (0, input, mask, 1 / keep), input.dtype)
    return out
