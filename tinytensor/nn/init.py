"""Ways to fill a parameter with its first values. Each writes in place, off the tape.

A weight's fan-in is how many inputs feed one output, and its fan-out how many outputs one input
feeds. Scaling by them keeps the variance of activations, or of gradients, level between layers.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from typing import Any

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.autograd import no_grad
from tinytensor.operators._precision import widen

_GAINS = {
    "linear": 1,
    "sigmoid": 1,
    **{f"{kind}{rank}d": 1 for kind in ("conv", "conv_transpose") for rank in (1, 2, 3)},
    "tanh": 5 / 3,
    "relu": math.sqrt(2),
    "selu": 3 / 4,
}


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """How much to widen the weights before `nonlinearity`. `param` is leaky_relu's slope."""
    if nonlinearity == "leaky_relu":
        slope = 0.01 if param is None else param
        if isinstance(slope, bool) or not isinstance(slope, (int, float)):
            raise ValueError(f"calculate_gain: the slope must be a number, got {slope!r}")
        return math.sqrt(2 / (1 + slope**2))
    if nonlinearity not in _GAINS:
        raise ValueError(f"calculate_gain: knows no nonlinearity {nonlinearity!r}")
    return _GAINS[nonlinearity]


def _calculate_fan_in_and_fan_out(tensor: Tensor) -> tuple[int, int]:
    _check_rank("init", tensor, 2)
    outputs, inputs, *window = tensor.shape
    return inputs * math.prod(window), outputs * math.prod(window)


def _calculate_correct_fan(tensor: Tensor, mode: str) -> int:
    if mode.lower() not in ("fan_in", "fan_out"):
        raise ValueError(f"init: mode must be 'fan_in' or 'fan_out', got {mode!r}")
    return _calculate_fan_in_and_fan_out(tensor)[mode.lower() == "fan_out"]


def _check_rank(name: str, tensor: Tensor, least: int, most: float = math.inf) -> None:
    if not least <= tensor.dim() <= most:
        wanted = {least: least, math.inf: f"{least} or more"}.get(most, f"{least} to {most}")
        raise ValueError(f"{name}: needs {wanted} dimensions, got shape {tuple(tensor.shape)}")


@no_grad()
def uniform_(tensor: Tensor, a: float = 0.0, b: float = 1.0, generator: Any = None) -> Tensor:
    """Uniform values from `a` up to `b`."""
    return tensor.uniform_(a, b, generator=generator)


@no_grad()
def normal_(tensor: Tensor, mean: float = 0.0, std: float = 1.0, generator: Any = None) -> Tensor:
    """Normal values."""
    return tensor.normal_(mean, std, generator=generator)


@no_grad()
def constant_(tensor: Tensor, val: float) -> Tensor:
    """`val` everywhere."""
    return tensor.fill_(val)


def ones_(tensor: Tensor) -> Tensor:
    """1 everywhere."""
    return _no_grad_fill_(tensor, 1)


def zeros_(tensor: Tensor) -> Tensor:
    """0 everywhere."""
    return _no_grad_fill_(tensor, 0)


@no_grad()
def eye_(tensor: Tensor) -> Tensor:
    """The identity matrix, with which a Linear passes its input on."""
    _check_rank("eye_", tensor, 2, 2)
    tensor.zero_().diagonal().fill_(1)
    return tensor


@no_grad()
def dirac_(tensor: Tensor, groups: int = 1) -> Tensor:
    """The filters with which a convolution passes its input on."""
    _check_rank("dirac_", tensor, 3, 5)
    if tensor.shape[0] % groups:
        raise ValueError(f"dirac_: {tensor.shape[0]} filters do not divide into {groups} groups")
    centres = tensor.zero_()[(..., *(size // 2 for size in tensor.shape[2:]))]
    centres.unflatten(0, (groups, -1)).diagonal(dim1=1, dim2=2).fill_(1)
    return tensor


def _xavier_std(tensor: Tensor, gain: float) -> float:
    return gain * math.sqrt(2 / max(sum(_calculate_fan_in_and_fan_out(tensor)), 1))


def _kaiming_std(tensor: Tensor, a: float, mode: str, nonlinearity: str) -> float:
    if tensor.numel() == 0:
        warnings.warn("init: the tensor has no elements to fill", stacklevel=3)
        return 1.0
    return calculate_gain(nonlinearity, a) / math.sqrt(_calculate_correct_fan(tensor, mode))


def _uniform_with_std(tensor: Tensor, std: float, generator: Any) -> Tensor:
    bound = math.sqrt(3) * std
    return _no_grad_uniform_(tensor, -bound, bound, generator)


def xavier_uniform_(tensor: Tensor, gain: float = 1.0, generator: Any = None) -> Tensor:
    """Uniform values of variance `gain**2 * 2 / (fan_in + fan_out)` (Glorot and Bengio, 2010)."""
    return _uniform_with_std(tensor, _xavier_std(tensor, gain), generator)


def xavier_normal_(tensor: Tensor, gain: float = 1.0, generator: Any = None) -> Tensor:
    """Normal values with the variance of `xavier_uniform_`."""
    return _no_grad_normal_(tensor, 0.0, _xavier_std(tensor, gain), generator)


def kaiming_uniform_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Any = None,
) -> Tensor:
    """Uniform values of variance `calculate_gain(nonlinearity, a)**2 / fan` (He et al., 2015)."""
    return _uniform_with_std(tensor, _kaiming_std(tensor, a, mode, nonlinearity), generator)


def kaiming_normal_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Any = None,
) -> Tensor:
    """Normal values with the variance of `kaiming_uniform_`."""
    return _no_grad_normal_(tensor, 0.0, _kaiming_std(tensor, a, mode, nonlinearity), generator)


@no_grad()
def trunc_normal_(
    tensor: Tensor,
    mean: float = 0.0,
    std: float = 1.0,
    a: float = -2.0,
    b: float = 2.0,
    generator: Any = None,
) -> Tensor:
    """Normal values, given that they lie between `a` and `b`."""
    if not (a <= b and std > 0):
        raise RuntimeError(f"trunc_normal_: needs a <= b and std > 0, got {a=}, {b=} and {std=}")
    if tensor.is_meta:
        return tensor
    low, high = ((edge - mean) / (std * math.sqrt(2)) for edge in (a, b))
    often_inside = (math.erf(high) - math.erf(low)) / 2 > 0.3
    peak = min(max(mean, a), b)

    def draw() -> tuple[Tensor, Tensor]:
        """Candidates, and which of them to reject."""
        values = tinytensor.empty_like(tensor)
        if often_inside:
            values.normal_(mean, std, generator=generator)
            return values, (values < a) | (values > b)
        # Few normal draws would land inside. Draw uniformly, and keep each by its density.
        values.uniform_(a, b, generator=generator)
        log_density = (((peak - mean) / std) ** 2 - ((values - mean) / std) ** 2) / 2
        chance = tinytensor.empty_like(tensor).uniform_(generator=generator)
        return values, chance.log() > log_density

    result, rejected = draw()
    while rejected.any():
        values, rejected_again = draw()
        result, rejected = values.where(rejected, result), rejected & rejected_again
    return tensor.copy_(result)


@no_grad()
def orthogonal_(tensor: Tensor, gain: float = 1, generator: Any = None) -> Tensor:
    """A random matrix whose rows, or columns if they are fewer, are orthogonal, of length `gain`.

    Dimensions after the first count as one.
    """
    _check_rank("orthogonal_", tensor, 2)
    if tensor.numel() == 0 or tensor.is_meta:
        return tensor
    noise = tensor.new_empty(tensor.flatten(1).shape).normal_(generator=generator)
    wide = noise.shape[0] < noise.shape[1]
    q, r = tinytensor.linalg.qr(widen(noise.T if wide else noise))
    # QR fixes the signs by a convention. Undoing it makes every rotation equally likely.
    basis = q * r.diagonal().sgn() * gain
    return tensor.copy_((basis.T if wide else basis).reshape(tensor.shape))


@no_grad()
def sparse_(tensor: Tensor, sparsity: float, std: float = 0.01, generator: Any = None) -> Tensor:
    """Normal values, with the fraction `sparsity` of each column set to 0."""
    _check_rank("sparse_", tensor, 2, 2)
    rows = len(tensor)
    for column in tensor.normal_(0, std, generator=generator).unbind(1):
        column[tinytensor.randperm(rows)[: math.ceil(sparsity * rows)]] = 0
    return tensor


def _deprecated(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def old(*args: Any, **kwargs: Any) -> Tensor:
        message = f"{old.__name__}: is deprecated; use {function.__name__}"
        warnings.warn(message, FutureWarning, stacklevel=2)
        return function(*args, **kwargs)

    old.__name__ = old.__qualname__ = function.__name__[:-1]
    old.__doc__ = f"The deprecated name of `{function.__name__}`."
    return old


uniform, normal, constant = map(_deprecated, (uniform_, normal_, constant_))
eye, dirac, orthogonal, sparse = map(_deprecated, (eye_, dirac_, orthogonal_, sparse_))
xavier_uniform, xavier_normal = map(_deprecated, (xavier_uniform_, xavier_normal_))
kaiming_uniform, kaiming_normal = map(_deprecated, (kaiming_uniform_, kaiming_normal_))

# Other libraries replace the public names, so the functions above call each other by these.
_no_grad_uniform_, _no_grad_normal_, _no_grad_trunc_normal_ = uniform_, normal_, trunc_normal_
_no_grad_fill_, _no_grad_zero_ = constant_, zeros_
