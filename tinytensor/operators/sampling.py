"""Draws from distributions, into a tensor that exists or with parameters that tensors give.

A sample is a step function of its parameters, or treated as one, so every gradient is zero.
"""

from __future__ import annotations

import math
from typing import Any

from tinytensor._cext import dtypes, views
from tinytensor._cext.dtypes import DType
from tinytensor._cext.layout import allocate, allocate_like
from tinytensor._tensor import Tensor
from tinytensor._types import contiguous_format
from tinytensor.devices.generator import Generator
from tinytensor.devices.interface import Operand
from tinytensor.operators._allocation import Device, Layout, as_leaf, blank
from tinytensor.operators._sampling import (
    draw,
    exact_range,
    fill_integers,
    fill_normal,
    fill_uniform,
    require,
)
from tinytensor.operators._shapes import common_shape
from tinytensor.operators.declare import FUNCTION, Ints, mutating, primitive
from tinytensor.operators.factories import zeros_like

_NOT_GIVEN: Any = object()


def _no_gradient(grad: Tensor) -> Tensor:
    return zeros_like(grad)


@mutating()
def uniform_(
    input: Tensor, from_: float = 0, to: float = 1, *, generator: Generator | None = None
) -> Tensor:
    """Fill with numbers drawn uniformly from [from_, to)."""
    return fill_uniform("uniform_", input, from_, to, generator)


@mutating()
def normal_(
    input: Tensor, mean: float = 0, std: float = 1, *, generator: Generator | None = None
) -> Tensor:
    """Fill with numbers drawn from a normal distribution."""
    return fill_normal("normal_", input, mean, std, generator)


@mutating()
def random_(
    input: Tensor,
    from_: int | None = None,
    to: int | None = _NOT_GIVEN,
    *,
    generator: Generator | None = None,
) -> Tensor:
    """Fill with integers drawn uniformly from range(from_, to).

    `random_(to)` starts at 0. With `to=None`, or no arguments, the range goes as far as the dtype
    holds every integer.
    """
    if from_ is None and to is _NOT_GIVEN:
        high = exact_range("random_", input.dtype)[1] + 1
        return draw("random_", "integers", input, generator, 0, high, input.dtype.itemsize == 8)
    if to is _NOT_GIVEN:
        from_, to = 0, from_
    return fill_integers("random_", input, from_ or 0, to, generator)


@mutating()
def exponential_(input: Tensor, lambd: float = 1, *, generator: Generator | None = None) -> Tensor:
    """Fill with numbers drawn from the exponential distribution of rate `lambd`."""
    if not input.dtype.is_floating_point:
        raise RuntimeError(f"exponential_: needs a floating-point tensor, got {input.dtype._name}")
    if not lambd > 0:
        raise RuntimeError(f"exponential_: 'lambd' must be positive, got {lambd}")
    return draw("exponential_", "exponential", input, generator, lambd)


def _fill_bernoulli(name: str, out: Tensor, p: Operand, generator: Generator | None) -> Tensor:
    if out.dtype.is_complex:
        raise NotImplementedError(f"{name}: is not defined for {out.dtype._name} tensors")
    if not isinstance(p, Tensor):
        if isinstance(p, complex) or not 0 <= p <= 1:
            raise RuntimeError(f"{name}: 'p' must be between 0 and 1, got {p}")
        return draw(name, "bernoulli", out, generator, p)
    if not p.dtype.is_floating_point:
        raise NotImplementedError(f"{name}: probabilities must be floats, got {p.dtype._name}")
    p = p.to(out.device, dtypes.promote_types(p.dtype, dtypes.float32))
    chances = views.expand(p, out.shape)
    require((p >= 0) & (p <= 1), f"{name}: every probability must be between 0 and 1")
    fractions = fill_uniform(name, allocate_like(out, p.dtype), 0, 1, generator)
    out._backend.copy(out, fractions < chances)
    return out


@mutating(mixes_devices=True)
def bernoulli_(input: Tensor, p: Operand = 0.5, *, generator: Generator | None = None) -> Tensor:
    """Set each element to 1 with probability `p`, and otherwise to 0."""
    return _fill_bernoulli("bernoulli_", input, p, generator)


for _filler in (uniform_, normal_, random_, exponential_):
    _filler.gradient(_no_gradient)
bernoulli_.gradient(input=_no_gradient, p=_no_gradient)


@primitive()
def bernoulli(
    input: Tensor, p: float | None = None, *, generator: Generator | None = None
) -> Tensor:
    """Ones with the probabilities in `input`, and zeros. With `p`, `input` gives only the form."""
    result = allocate(input._backend, input.shape, input.dtype)
    return _fill_bernoulli("bernoulli", result, input if p is None else p, generator)


bernoulli.gradient(_no_gradient)


@primitive(FUNCTION)
def normal(
    mean: Operand,
    std: Operand = 1,
    size: Ints | None = None,
    *,
    generator: Generator | None = None,
    dtype: DType | None = None,
    layout: Layout = None,
    device: Device = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Numbers from normal distributions. `mean` and `std` broadcast; two numbers need a `size`."""
    tensors = [value for value in (mean, std) if isinstance(value, Tensor)]
    if bool(tensors) == (size is not None):
        raise TypeError("normal: takes 'size' if, and only if, 'mean' and 'std' are both numbers")
    if isinstance(mean, complex) or isinstance(std, complex):
        raise TypeError("normal: 'mean' and 'std' must be tensors or real numbers")
    if isinstance(std, Tensor):
        if std.dtype.is_complex:
            raise RuntimeError(f"normal: 'std' must be real, got {std.dtype._name}")
        require(std >= 0, "normal: no element of 'std' may be negative")
    if size is None:
        size = common_shape("normal", [tensor.shape for tensor in tensors])
    result = blank("normal", size, dtype, layout, device, tensors[0] if tensors else None)
    if isinstance(std, Tensor):
        fill_normal("normal", result, 0, 1, generator).mul_(std).add_(mean)
    elif isinstance(mean, Tensor):
        fill_normal("normal", result, 0, std, generator).add_(mean)
    else:
        fill_normal("normal", result, mean, std, generator)
    return as_leaf(result, requires_grad, pin_memory)


normal.gradient(mean=_no_gradient, std=_no_gradient)


@primitive()
def multinomial(
    input: Tensor,
    num_samples: int,
    replacement: bool = False,
    *,
    generator: Generator | None = None,
) -> Tensor:
    """Indices into each row of `input`, drawn with probabilities in proportion to its weights."""
    if input.ndim not in (1, 2) or input.shape[-1] == 0:
        raise RuntimeError(f"multinomial: expected 1 or 2 dimensions of weights, got {input.shape}")
    if not input.dtype.is_floating_point:
        raise RuntimeError(f"multinomial: the weights must be floats, got {input.dtype._name}")
    categories = input.shape[-1]
    if num_samples < 1 or (num_samples > categories and not replacement):
        raise RuntimeError(
            f"multinomial: cannot draw {num_samples} samples from {categories} categories "
            f"{'with' if replacement else 'without'} replacement"
        )
    lightest, heaviest = input.amin(-1), input.amax(-1)
    require(
        (lightest >= 0) & (heaviest > 0) & (heaviest < math.inf),
        "multinomial: weights must be finite and not negative, and no row may be all zeros",
    )
    if num_samples == 1 or not replacement:
        # A race: each category waits an exponential time at its own rate, and the first ones win.
        scores = input / draw("multinomial", "exponential", allocate_like(input), generator, 1)
        return scores.argmax(-1, keepdim=True) if num_samples == 1 else scores.topk(num_samples)[1]
    wide = dtypes.promote_types(input.dtype, dtypes.float32)
    weights = input.to(wide, copy=True, memory_format=contiguous_format).view(-1, categories)
    result = allocate(input._backend, (len(weights), num_samples), dtypes.int64)
    draw("multinomial", "categorical", result, generator, weights)
    return result.view(*input.shape[:-1], num_samples)
