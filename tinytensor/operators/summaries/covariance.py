"""Covariance and correlation. Each row of the input is a variable, and each column a sample."""

from __future__ import annotations

import warnings

from tinytensor._cext.dtypes import bool_
from tinytensor._tensor import Tensor
from tinytensor.operators._indices import require
from tinytensor.operators._operands import is_inexact
from tinytensor.operators._precision import HALVES, widen
from tinytensor.operators.declare import FUNCTIONS, composite


def _check_weights(label: str, weights: Tensor, samples: int, floating: bool) -> None:
    dtype = weights.dtype
    if not (dtype.is_floating_point if floating else not is_inexact(dtype) and dtype is not bool_):
        kind = "floating-point" if floating else "integers"
        raise RuntimeError(f"cov: {label} must be {kind}, got {dtype._name}")
    if weights.ndim > 1 or weights.numel() != samples:
        raise RuntimeError(f"cov: needs a vector of {samples} {label}, got {tuple(weights.shape)}")
    require(weights >= 0, f"cov: {label} must not be negative")


def _as_variables(name: str, input: Tensor) -> Tensor:
    if input.ndim > 2 or input.dtype is bool_:
        raise RuntimeError(
            f"{name}: needs numbers in at most 2 dimensions, got {input.dtype._name} of shape "
            f"{tuple(input.shape)}"
        )
    return FUNCTIONS["atleast_2d"](input)


@composite()
def cov(
    input: Tensor,
    *,
    correction: int = 1,
    fweights: Tensor | None = None,
    aweights: Tensor | None = None,
) -> Tensor:
    """The covariance of each pair of rows, with `correction` taken from the number of columns.

    `fweights` says how many times each column was seen, and `aweights` how much it counts.
    """
    if input.dtype in HALVES and (aweights is None or aweights.dtype is input.dtype):
        wide = cov(widen(input), correction=correction, fweights=fweights, aweights=widen(aweights))
        return wide.to(input.dtype)
    rows = _as_variables("cov", input)
    samples, weights = rows.size(1), None
    for label, given in (("fweights", fweights), ("aweights", aweights)):
        if given is not None:
            _check_weights(label, given, samples, label == "aweights")
            weights = given if weights is None else weights * given
    if weights is None:
        if samples <= correction:
            message = f"cov: {samples} samples leave no degrees of freedom after the correction"
            warnings.warn(message, stacklevel=2)
        deviations = rows - rows.sum(1, keepdim=True) / samples
        return (deviations @ deviations.mH / max(samples - correction, 0)).squeeze()
    total = weights.sum()
    require(total != 0, "cov: the weights must not all be 0")
    deviations = rows - (rows * weights).sum(1, keepdim=True) / total
    lost = correction if aweights is None else correction * (weights * aweights).sum() / total
    freedom = total - lost
    if samples == 1 and fweights is None and correction == 1:  # exactly 0, whatever the rounding
        freedom = freedom * 0
    return (deviations @ (deviations * weights).mH / freedom.clamp_min(0)).squeeze()


@composite()
def corrcoef(input: Tensor) -> Tensor:
    """Pearson's correlation of each pair of rows."""
    if input.dtype in HALVES:
        return corrcoef(widen(input)).to(input.dtype)
    covariance = cov(_as_variables("corrcoef", input))
    if covariance.ndim == 0:
        return covariance / covariance
    spread = covariance.diagonal().real.sqrt()
    result = covariance / spread.unsqueeze(1) / spread
    if result.dtype.is_complex:  # rounding can take a part just past 1
        return FUNCTIONS["complex"](result.real.clamp(-1, 1), result.imag.clamp(-1, 1))
    return result.clamp(-1, 1)
