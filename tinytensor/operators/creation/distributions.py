"""Draws from the rarer distributions."""

from __future__ import annotations

import math

from tinytensor._cext import dtypes
from tinytensor._cext.layout import allocate
from tinytensor._limits import finfo
from tinytensor._tensor import Tensor
from tinytensor.devices.generator import Generator
from tinytensor.operators._operands import check_same_dtype, flat
from tinytensor.operators._precision import check_floating
from tinytensor.operators._sampling import draw, require
from tinytensor.operators._shapes import common_shape
from tinytensor.operators.creation.reparameterization import _dirichlet_grad, _standard_gamma_grad
from tinytensor.operators.declare import FUNCTION, mutating, primitive


def _fractions(name: str, out: Tensor, generator: Generator | None) -> Tensor:
    """A uniform float64 number for each element of `out`."""
    fractions = allocate(out._backend, (out.numel(),), dtypes.float64)
    return draw(name, "uniform", fractions, generator, 0, 1)


def _store(out: Tensor, samples: Tensor) -> Tensor:
    """Copy a vector to `out` in the order of its memory."""
    order = sorted(range(out.ndim), key=out.stride, reverse=True)
    target = out.permute(order)
    out._backend.copy(target, samples.view(target.shape))
    return out


@mutating()
def cauchy_(
    input: Tensor, median: float = 0, sigma: float = 1, *, generator: Generator | None = None
) -> Tensor:
    """Fill from a Cauchy distribution, which has half its mass within `sigma` of `median`."""
    if not input.dtype.is_floating_point:
        raise RuntimeError(f"cauchy_: needs a floating-point tensor, got {input.dtype._name}")
    if not sigma > 0:
        raise RuntimeError(f"cauchy_: 'sigma' must be positive, got {sigma}")
    angles = _fractions("cauchy_", input, generator).sub_(0.5).mul_(math.pi)
    return _store(input, angles.tan_().mul_(sigma).add_(median))


@mutating()
def geometric_(input: Tensor, p: float, *, generator: Generator | None = None) -> Tensor:
    """Fill with the number of trials up to the first success, when each has the chance `p`."""
    if not 0 < p < 1:
        raise RuntimeError(f"geometric_: 'p' must be between 0 and 1, and neither, got {p}")
    if input.dtype.is_complex or input.dtype is dtypes.bool_:
        raise NotImplementedError(f"geometric_: is not defined for {input.dtype._name} tensors")
    waits = _fractions("geometric_", input, generator).log_().div_(math.log1p(-p))
    return _store(input, waits.ceil_())


@mutating()
def log_normal_(
    input: Tensor, mean: float = 1, std: float = 2, *, generator: Generator | None = None
) -> Tensor:
    """Fill with numbers whose logarithm is normal, with this `mean` and `std`."""
    if not std > 0:
        raise RuntimeError(f"log_normal_: 'std' must be positive, got {std}")
    check_floating("log_normal_", input)
    # With gaps between them, normal numbers are drawn one by one, as PyTorch's stream has it here.
    logarithms = allocate(input._backend, (input.numel(), 2), dtypes.float64)[:, 0]
    return _store(input, draw("log_normal_", "normal", logarithms, generator, mean, std).exp())


for _filler in (cauchy_, geometric_, log_normal_):
    _filler.gradient(flat)


def _sample(name: str, distribution: str, generator: Generator | None, *tensors: Tensor) -> Tensor:
    """One float64 sample for each set of parameters."""
    check_floating(name, tensors[0])
    shape = common_shape(name, [tensor.shape for tensor in tensors])
    parameters = [tensor.double().expand(shape).contiguous() for tensor in tensors]
    samples = allocate(tensors[0]._backend, shape, dtypes.float64)
    return draw(name, distribution, samples, generator, *parameters)


@primitive(FUNCTION)
def poisson(input: Tensor, generator: Generator | None = None) -> Tensor:
    """A count drawn from the Poisson distribution of each rate in `input`."""
    check_floating("poisson", input)
    require(input >= 0, "poisson: no rate may be negative or NaN")
    return _sample("poisson", "poisson", generator, input).to(input.dtype)


poisson.gradient(flat)


@primitive(FUNCTION)
def binomial(count: Tensor, prob: Tensor, generator: Generator | None = None) -> Tensor:
    """The number of successes in `count` trials that each succeed with the chance `prob`."""
    if not (count.dtype.is_floating_point and prob.dtype.is_floating_point):
        raise ValueError(f"binomial: needs floats, got {count.dtype._name} and {prob.dtype._name}")
    check_same_dtype("binomial", count, prob=prob)
    samples = _sample("binomial", "binomial", generator, count.clamp(min=0), prob.clamp(0, 1))
    return samples.to(count.dtype)


binomial.gradient(count=flat, prob=flat)


def _gammas(name: str, shapes: Tensor, generator: Generator | None) -> Tensor:
    return _sample(name, "gamma", generator, shapes.clamp(min=0))


@primitive(FUNCTION)
def _standard_gamma(input: Tensor, generator: Generator | None = None) -> Tensor:
    """A positive number from the gamma distribution of each shape in `input`, and of scale 1."""
    samples = _gammas("_standard_gamma", input, generator)
    return samples.to(input.dtype).clamp_(min=finfo(input.dtype).tiny)


_standard_gamma.gradient(lambda grad, input, result: grad * _standard_gamma_grad(input, result))


@primitive(FUNCTION)
def _sample_dirichlet(input: Tensor, generator: Generator | None = None) -> Tensor:
    """Shares of 1 along the last dimension, from the Dirichlet distribution of each row."""
    gammas = _gammas("_sample_dirichlet", input, generator).clamp_(min=finfo(dtypes.float64).tiny)
    shares = gammas.div_(gammas.sum(-1, keepdim=True)).to(input.dtype)
    return shares.clamp_(finfo(input.dtype).tiny, 1 - finfo(input.dtype).eps / 2)


@_sample_dirichlet.gradient
def _(grad: Tensor, input: Tensor, result: Tensor) -> Tensor:
    # Each share is a beta sample. When it moves, the others make room in proportion.
    slopes = _dirichlet_grad(result, input, input.sum(-1, keepdim=True).expand_as(input))
    return slopes * (grad - (result * grad).sum(-1, keepdim=True))
