"""The arithmetic of observers: from a range or a histogram to a scale and a zero point."""

from __future__ import annotations

from typing import Any

import numpy as np

import tinytensor
from tinytensor._tensor import Tensor

SYMMETRIC = (tinytensor.per_tensor_symmetric, tinytensor.per_channel_symmetric)
PER_TENSOR: tuple[Any, ...] = (tinytensor.per_tensor_affine, tinytensor.per_tensor_symmetric)
PER_CHANNEL = (
    tinytensor.per_channel_affine,
    tinytensor.per_channel_symmetric,
    tinytensor.per_channel_affine_float_qparams,
)
_TRIMMED_AT_ONCE = 1e-5  # of all values, by one step of the search for the best range


def limits_of(dtype: Any) -> tuple[int, int]:
    """Those of a quantized dtype or an integer one."""
    codes = getattr(dtype, "_codes", dtype)
    if not isinstance(codes, tinytensor.dtype) or "int" not in str(codes) or codes.itemsize > 4:
        raise AssertionError(f"an observer's dtype must be like quint8 or qint8, got {dtype}")
    return tinytensor.iinfo(codes).min, tinytensor.iinfo(codes).max


def grid_for(observer: Any, least: Tensor, most: Tensor) -> tuple[Tensor, Tensor]:
    """The scales and zero points, in one dimension, that span these ranges and 0."""
    low, high, eps = observer.quant_min, observer.quant_max, observer.eps.to(least.device)
    least, most = least.view(-1), most.view(-1)
    if observer.qscheme is tinytensor.per_channel_affine_float_qparams:  # 0 need not be in range
        scale = (most - least) / (high - low)
        scale = scale.where(scale > eps, 1.0)
        return scale, -least / scale
    least, most = least.clamp(max=0), most.clamp(min=0)
    if observer.qscheme not in SYMMETRIC:
        scale = ((most - least) / (high - low)).maximum(eps)
        return scale, (low - (least / scale).round()).double().clamp(low, high).int()
    scale = (most.maximum(-least) / ((high - low) / 2)).maximum(eps)
    lowest, highest = limits_of(observer.dtype)
    middle = (low + high) // 2 if observer.has_customized_qrange else (highest + 1) // 2
    return scale, scale.new_full(scale.shape, 0 if lowest else middle, dtype=tinytensor.int64)


def rebinned(counts: Tensor, old: tuple[float, float], new: tuple[float, float]) -> Tensor:
    """A histogram over a range that holds the old one. Values lie evenly within each old bin."""
    bins = len(counts)
    if old[0] == old[1]:
        return counts.new_full((1,), old[0]).histc(bins, *new) * counts.sum()
    edges = tinytensor.linspace(*new, bins + 1, dtype=tinytensor.float64, device=counts.device)
    places = ((edges - old[0]) * (bins / (old[1] - old[0]))).clamp(0, bins)
    whole, counts = places.long().clamp(max=bins - 1), counts.double()
    below = counts.cumsum(0)[whole] - counts[whole] * (whole + 1 - places)
    return below.diff().clamp(min=0).float()


def _rounding_error(counts: np.ndarray, first: int, last: int, levels: int) -> float:
    """The squared error of rounding to the centres of `levels` cells in the bins kept."""
    cell = (last + 1 - first) / levels
    edges = np.arange(len(counts) + 1) - first
    passed = np.clip(edges // cell, 0, levels - 1)
    # The integral of the squared distance to the nearest centre, up to each edge.
    integral = passed * cell**3 / 12 + (edges - (passed + 0.5) * cell) ** 3 / 3
    return float(counts @ np.diff(integral))


def best_bins(histogram: Tensor, levels: int) -> tuple[int, int]:
    """The first and last bin to keep. The thinner tail is trimmed for as long as that pays."""
    counts = np.array(histogram.tolist())
    shares = np.cumsum(counts) / counts.sum()
    trimmed = np.arange(1, round(1 / _TRIMMED_AT_ONCE) + 1) * _TRIMMED_AT_ONCE
    firsts = np.searchsorted(shares, trimmed).tolist()
    lasts = (np.searchsorted(shares, 1 - trimmed, side="right") - 1).tolist()
    kept, least_error, below = (0, len(counts) - 1), np.inf, 0
    for step in range(len(trimmed)):
        first = min(max(firsts[below], kept[0]), kept[1])
        last = max(min(lasts[step - below], kept[1]), kept[0])
        from_below = first - kept[0] > kept[1] - last
        tried, below = (first, kept[1]) if from_below else (kept[0], last), below + from_below
        if tried != kept:
            error = _rounding_error(counts, tried[0], tried[1], levels)
            if error > least_error:
                break
            kept, least_error = tried, error
    return kept
