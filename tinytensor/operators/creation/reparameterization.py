"""How a gamma or beta sample moves with its parameter, if it keeps its place in the distribution.

For a variable u with density p and distribution function F, that is -(dF/da) / p(u), which equals

    the integral, over either tail beyond u, of  (d log p(t) / da) p(t) / p(u)  dt.

With u as the logarithm or the logit of the sample, log p is concave, so on the side away from the
mode the integrand only decays, and a few dozen points give eight digits, or three for
a parameter far below 1.
"""

from __future__ import annotations

import math
from collections.abc import Callable

from tinytensor._cext.pointwise import kernel
from tinytensor._tensor import Tensor
from tinytensor.autograd import is_grad_enabled
from tinytensor.operators._precision import check_floating
from tinytensor.operators.declare import FUNCTION, composite, pointwise

# The trapezoid rule in t, for a distance of exp(t - exp(-t)) (Takahasi and Mori, 1974).
_STEP = 0.25
_TIMES = [step * _STEP for step in range(-11, 47)]
_DISTANCES = [math.exp(t - math.exp(-t)) for t in _TIMES]
_WEIGHTS = [_STEP * (1 + math.exp(-t)) * s for t, s in zip(_TIMES, _DISTANCES, strict=True)]
_BATCH = 2**18  # values of the integrand that are worked out at once, if a tensor has fewer


def _over_tail(integrand: Callable[[Tensor], Tensor], slope: Tensor, bend: Tensor) -> Tensor:
    """The integral from 0 towards the side where a log density with these derivatives falls."""
    reach = (slope.abs() + bend.sqrt() + 0.5).reciprocal().copysign(-slope).detach()
    rule = slope.new_tensor([_DISTANCES, _WEIGHTS]).view(2, -1, *[1] * slope.ndim)
    parts = rule.split(max(_BATCH // max(slope.numel(), 1), 1), 1)
    return reach * sum((integrand(reach * part[0]) * part[1]).sum(0) for part in parts)


def _can_map(name: str, *tensors: Tensor) -> bool:
    """Whether one map can do the whole integral. It has no gradient."""
    is_recorded = is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)
    return name in tensors[0]._backend.extra_maps and not is_recorded


@pointwise()
def _map(name: str, *operands: Tensor) -> Tensor:
    return kernel(name, *operands, row_major=True)


@composite(FUNCTION)
def _standard_gamma_grad(input: Tensor, output: Tensor) -> Tensor:
    """The derivative of each gamma sample in `output` by its shape in `input`."""
    check_floating("_standard_gamma_grad", input)
    shape, sample = input.double(), output.double()
    if _can_map("gamma_slope", shape, sample):
        return _map("gamma_slope", sample, shape, -shape.digamma()).to(input.dtype)
    score = sample.log() - shape.digamma()

    def integrand(step: Tensor) -> Tensor:
        return (score + step) * (shape * step - sample * step.clamp(max=700).expm1()).exp()

    return (sample * _over_tail(integrand, shape - sample, sample)).to(input.dtype).contiguous()


@composite(FUNCTION)
def _dirichlet_grad(x: Tensor, alpha: Tensor, total: Tensor) -> Tensor:
    """The derivative by `alpha` of each sample `x` of Beta(alpha, total - alpha), over 1 - x."""
    check_floating("_dirichlet_grad", x)
    share, alpha, total = x.double(), alpha.double(), total.double()
    digammas = total.digamma() - alpha.digamma()
    if _can_map("beta_slope", share, alpha, total):
        return _map("beta_slope", share, alpha, digammas, total).to(x.dtype)
    log_share, log_rest = share.log(), (-share).log1p()
    score = digammas + log_share

    def integrand(step: Tensor) -> Tensor:
        growth = -log_share.logaddexp(log_rest - step)  # of the log of the share
        return (score + growth) * (total * growth - (total - alpha) * step).exp()

    integral = _over_tail(integrand, alpha - total * share, total * share * (1 - share))
    return (share * integral).to(x.dtype).contiguous()
