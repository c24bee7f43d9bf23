"""Choosing a language model's next token."""

from __future__ import annotations

import math

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.operators._indices import positions, require
from tinytensor.operators._precision import check_floating, widen
from tinytensor.operators.declare import HIDDEN, composite


def _draw(weights: Tensor) -> Tensor:
    """One column of each row, in proportion to its weight, from one random number a row."""
    totals = weights.cumsum(1, dtype=tinytensor.float64)
    darts = tinytensor.rand(len(weights), 1, dtype=totals.dtype, device=totals.device)
    return tinytensor.searchsorted(totals, darts * totals[:, -1:], right=True)


def _draw_from_nucleus(chances: Tensor, top_p: float) -> Tensor:
    """By rejection, which needs no sort.

    A token is in the nucleus if those that rank above it have less than `top_p` together. When a
    draw is not, neither is any token below it, so the next draw is from those above it. That
    halves the weight on average, and the first draw already succeeds with a chance of `top_p`.
    """
    chosen = chances.new_zeros(len(chances), 1, dtype=tinytensor.int64)
    rows, columns = positions(chances, len(chances)), positions(chances, chances.size(1))
    while len(rows):
        chosen[rows] = drawn = _draw(chances)
        own = chances.gather(1, drawn)
        chances = chances.where((chances > own) | ((chances == own) & (columns < drawn)), 0)
        rejected = (chances.sum(1).double() >= top_p).nonzero()[:, 0]
        rows, chances = rows[rejected], chances[rejected]
    return chosen


@composite(HIDDEN)
def sample(
    logits: Tensor, temperature: float = 1.0, top_k: int | None = 0, top_p: float | None = 1.0
) -> Tensor:
    """Draw one index from each row of `logits`, (..., vocabulary). The result is int64, (...).

    The logits are divided by `temperature`. Then only the `top_k` largest stay, or all if it is 0;
    then only the fewest of those whose probabilities add up to `top_p`. Of equal logits the first
    ranks higher. A temperature of 0 takes the largest logit, and None leaves out its step.
    """
    top_k, top_p = top_k or 0, 1.0 if top_p is None else top_p
    check_floating("sample", logits)
    if logits.ndim == 0 or logits.size(-1) == 0:
        raise RuntimeError(f"sample: needs (..., vocabulary), got shape {tuple(logits.shape)}")
    if not (0 <= temperature < math.inf and top_k >= 0 and 0 <= top_p <= 1):
        raise ValueError(
            "sample: needs a finite temperature >= 0, top_k >= 0 and top_p from 0 to 1; got "
            f"{temperature}, {top_k} and {top_p}"
        )
    scores, tokens = widen(logits.detach()).reshape(-1, logits.size(-1)), None
    largest = scores.amax(1, keepdim=True)
    require(largest.isfinite(), "sample: a row of logits has NaN or inf, or nothing but -inf")
    if temperature < tinytensor.finfo(scores.dtype).tiny or top_k == 1 or top_p == 0:
        return scores.argmax(1).view(logits.shape[:-1])
    if 0 < top_k < scores.size(1):
        scores, tokens = scores.topk(top_k)
    chances = (scores if temperature == 1 else (scores - largest) / temperature).softmax(1)
    if top_p == 1:
        chosen = _draw(chances)
    elif tokens is None:
        chosen = _draw_from_nucleus(chances, top_p)
    else:  # they are in order already
        chosen = _draw(chances.where((chances.cumsum(1) - chances).double() < top_p, 0))
    return (chosen if tokens is None else tokens.gather(1, chosen)).view(logits.shape[:-1])
