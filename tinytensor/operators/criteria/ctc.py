"""Connectionist temporal classification (Graves et al., 2006).

A target of L labels has 2L + 1 states: its labels, with a blank before, between and after them. At
each time a path stays in its state, moves on by one, or skips a blank between unequal labels. The
loss sums over all paths, a time step at a time and in logarithms.
"""

from __future__ import annotations

import math
import operator
from typing import Any

from tinytensor._cext.dtypes import int64
from tinytensor._tensor import Tensor
from tinytensor.operators._indices import check_range
from tinytensor.operators._loss_reduction import reduce_loss, resolve_reduction
from tinytensor.operators._operands import is_inexact
from tinytensor.operators._precision import check_floating, widen
from tinytensor.operators.declare import NN, composite, fused
from tinytensor.operators.joining import stack
from tinytensor.operators.padding import pad
from tinytensor.operators.sequences import arange


def _log_of(mask: Tensor, model: Tensor) -> Tensor:
    return model.new_zeros(mask.shape).masked_fill_(~mask, -math.inf)


def _advance(paths: Tensor, skips: Tensor, direction: int) -> Tensor:
    """The paths that reach each state in one move, going forwards (1) or backwards (-1)."""
    one, two = (pad(paths, (n, -n), value=-math.inf) for n in (direction, 2 * direction))
    return paths.logaddexp(one).logaddexp(two + skips)


def _skips(states: Tensor, direction: int, model: Tensor) -> Tensor:
    return _log_of(states != states.roll(2 * direction, 1), model)


def _ends(states: Tensor, target_lengths: Tensor, model: Tensor) -> Tensor:
    """A path may end in the last label or in the blank after it."""
    left = 2 * target_lengths.unsqueeze(1) - arange(states.size(1), device=states.device)
    return _log_of((left == 0) | (left == 1), model)


def _paths_so_far(emitted: Tensor, states: Tensor) -> Tensor:
    """For each count of time steps from 0, the paths that end in each state."""
    skips = _skips(states, 1, emitted)
    rows = [_log_of(arange(states.size(1), device=states.device).expand_as(states) == 0, emitted)]
    for step in emitted.unbind(0):
        rows.append(_advance(rows[-1], skips, 1) + step)
    return stack(rows)


@fused(results=("losses", "history"))
def _ctc(
    log_probs: Tensor, states: Tensor, input_lengths: Tensor, target_lengths: Tensor
) -> tuple[Tensor, Tensor | None]:
    """`states` holds each state's class. `history` is what a kernel keeps for its backward."""
    paths = _paths_so_far(log_probs.gather(2, states.expand(len(log_probs), -1, -1)), states)
    last = paths.gather(0, input_lengths.view(1, -1, 1).expand(1, *states.shape))[0]
    return -(last + _ends(states, target_lengths, last)).logsumexp(1), None


@fused()
def _ctc_backward(
    grad: Tensor,
    log_probs: Tensor,
    states: Tensor,
    input_lengths: Tensor,
    target_lengths: Tensor,
    losses: Tensor,
    history: Tensor | None,
) -> Tensor:
    """As in PyTorch, the gradient is that for the logits behind `log_probs`.

    It is each class's probability, less the share of the paths that pass through it at that time.
    """
    classes = states.expand(len(log_probs), -1, -1)
    emitted, lengths = log_probs.gather(2, classes), input_lengths.unsqueeze(1)
    skips, ends = _skips(states, -1, emitted), _ends(states, target_lengths, emitted)
    later, rows = emitted.new_full(states.shape, -math.inf), []
    for time in reversed(range(len(emitted))):
        rows.append(ends.where(lengths == time + 1, _advance(later, skips, -1)))
        later = rows[-1] + emitted[time]
    shares = (_paths_so_far(emitted, states)[1:] + stack(rows[::-1]) + losses.unsqueeze(1)).exp()
    result = log_probs.exp().scatter_add_(2, classes, -shares) * grad.unsqueeze(1)
    counted = arange(len(emitted), device=grad.device).view(-1, 1, 1) < lengths
    return result.where(counted & (grad != 0).unsqueeze(1), 0)


def _no_second_gradient(grad: Tensor) -> Tensor:
    raise NotImplementedError("ctc_loss: has no second derivative")


_ctc.gradient(
    lambda grad, log_probs, states, input_lengths, target_lengths, losses, history: _ctc_backward(
        grad, log_probs, states, input_lengths, target_lengths, losses, history
    )
)
_ctc_backward.gradient(_no_second_gradient, log_probs=_no_second_gradient, losses=None)


def _lengths(label: str, given: Any, batch: int, most: int, model: Tensor) -> tuple[Tensor, int]:
    """The lengths on the device of `model`, and a bound on them."""
    if isinstance(given, Tensor):
        if is_inexact(given.dtype):
            raise RuntimeError(f"ctc_loss: {label} must be integers, got {given.dtype._name}")
        given = [0] * given.numel() if given.is_meta else given.flatten().tolist()
    lengths = list(map(operator.index, given))
    if len(lengths) != batch or not all(0 <= length <= most for length in lengths):
        raise RuntimeError(
            f"ctc_loss: {label} must be {batch} numbers from 0 to {most}, got {lengths}"
        )
    return model.new_tensor(lengths, dtype=int64), max(lengths)


def _states(targets: Tensor, lengths: Tensor, longest: int, blank: int) -> Tensor:
    places = arange(longest, device=lengths.device)
    used = places < lengths.unsqueeze(1)
    if targets.ndim == 1:
        if not lengths.is_meta and lengths.sum() != len(targets):
            raise RuntimeError(f"ctc_loss: target_lengths must add up to the {len(targets)} labels")
        targets = targets[((lengths.cumsum(0) - lengths).unsqueeze(1) + places) * used]
    states = lengths.new_full((len(lengths), 2 * longest + 3), blank)  # a skip needs 3 states
    states[:, 1:-2:2] = targets[:, :longest].where(used, blank)
    return states


@composite(NN)
def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Any,
    target_lengths: Any,
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
) -> Tensor:
    """Minus the log-probability of all the alignments of each target with its input.

    `log_probs` is (time, [batch,] classes). `targets` is padded to (batch, length), or joined into
    one vector. "mean" divides each loss by its target's length. With `zero_infinity`, a target that
    its input is too short for has a loss and a gradient of 0.
    """
    reduction = resolve_reduction("ctc_loss", None, None, reduction)
    check_floating("ctc_loss", log_probs)
    scores = widen(log_probs.unsqueeze(1) if log_probs.ndim == 2 else log_probs)
    if scores.ndim != 3 or scores.numel() == 0 or not 0 <= blank < scores.size(2):
        raise RuntimeError(
            f"ctc_loss: needs (time, [batch,] classes) with the blank {blank} among the classes, "
            f"got shape {tuple(log_probs.shape)}"
        )
    steps, batch, classes = scores.shape
    if targets.ndim == 0 or targets.shape[:-1] not in ((), (batch,)):
        raise RuntimeError(f"ctc_loss: needs {batch} targets, got shape {tuple(targets.shape)}")
    input_lengths, _ = _lengths("input_lengths", input_lengths, batch, steps, scores)
    lengths, longest = _lengths("target_lengths", target_lengths, batch, targets.size(-1), scores)
    states = _states(targets.to(scores.device, int64), lengths, longest, blank)
    check_range("ctc_loss", states, 0, classes, RuntimeError)
    losses = _ctc(scores, states, input_lengths, lengths)[0]
    if zero_infinity:
        losses = losses.masked_fill(losses == math.inf, 0)
    if reduction == "mean":
        losses = losses / lengths.clamp(min=1)
    return reduce_loss(losses.view(log_probs.shape[1:-1]), reduction).to(log_probs.dtype)
