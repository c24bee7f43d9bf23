"""The losses that the top level offers too. There `reduction` is 0 (none), 1 (mean) or 2 (sum)."""

from __future__ import annotations

from typing import Any

from tinytensor._tensor import Tensor
from tinytensor.operators import losses
from tinytensor.operators._loss_reduction import REDUCTIONS
from tinytensor.operators.criteria import ctc, likelihoods, margins
from tinytensor.operators.declare import FUNCTION, composite


def _named(reduction: int) -> str:
    if not 0 <= reduction < len(REDUCTIONS):
        raise RuntimeError(f"loss: reduction must be 0, 1 or 2, got {reduction}")
    return REDUCTIONS[reduction]


@composite(FUNCTION)
def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    pos_weight: Tensor | None = None,
    reduction: int = 1,
) -> Tensor:
    """`nn.functional.binary_cross_entropy_with_logits`."""
    return losses.binary_cross_entropy_with_logits(
        input, target, weight, reduction=_named(reduction), pos_weight=pos_weight
    )


@composite(FUNCTION)
def cosine_embedding_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0.0, reduction: int = 1
) -> Tensor:
    """`nn.functional.cosine_embedding_loss`."""
    return margins.cosine_embedding_loss(
        input1, input2, target, margin, reduction=_named(reduction)
    )


@composite(FUNCTION)
def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Any,
    target_lengths: Any,
    blank: int = 0,
    reduction: int = 1,
    zero_infinity: bool = False,
) -> Tensor:
    """`nn.functional.ctc_loss`."""
    return ctc.ctc_loss(
        log_probs, targets, input_lengths, target_lengths, blank, _named(reduction), zero_infinity
    )


@composite(FUNCTION)
def hinge_embedding_loss(
    input: Tensor, target: Tensor, margin: float = 1.0, reduction: int = 1
) -> Tensor:
    """`nn.functional.hinge_embedding_loss`."""
    return margins.hinge_embedding_loss(input, target, margin, reduction=_named(reduction))


@composite(FUNCTION)
def kl_div(
    input: Tensor, target: Tensor, reduction: int = 1, *, log_target: bool = False
) -> Tensor:
    """`nn.functional.kl_div`."""
    return losses.kl_div(input, target, reduction=_named(reduction), log_target=log_target)


@composite(FUNCTION)
def margin_ranking_loss(
    input1: Tensor, input2: Tensor, target: Tensor, margin: float = 0.0, reduction: int = 1
) -> Tensor:
    """`nn.functional.margin_ranking_loss`."""
    return margins.margin_ranking_loss(input1, input2, target, margin, reduction=_named(reduction))


@composite(FUNCTION)
def poisson_nll_loss(
    input: Tensor, target: Tensor, log_input: bool, full: bool, eps: float, reduction: int
) -> Tensor:
    """`nn.functional.poisson_nll_loss`."""
    return likelihoods.poisson_nll_loss(
        input, target, log_input, full, eps=eps, reduction=_named(reduction)
    )


@composite(FUNCTION)
def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2.0,
    eps: float = 1e-6,
    swap: bool = False,
    reduction: int = 1,
) -> Tensor:
    """`nn.functional.triplet_margin_loss`."""
    return margins.triplet_margin_loss(
        anchor, positive, negative, margin, p, eps, swap, reduction=_named(reduction)
    )
