"""How every loss turns one value per element into its result."""

from __future__ import annotations

import warnings

from tinytensor._tensor import Tensor

REDUCTIONS = ("none", "mean", "sum")  # in the order of their numbers


def legacy_reduction(name: str, size_average: bool | None, reduce: bool | None) -> str:
    """The reduction that the two deprecated flags stand for; one that is left out is true."""
    if reduce is not None and not reduce:
        reduction = "none"
    else:
        reduction = "mean" if size_average is None or size_average else "sum"
    warnings.warn(
        f"{name}: 'size_average' and 'reduce' are deprecated; pass reduction={reduction!r}",
        stacklevel=3,
    )
    return reduction


def resolve_reduction(
    name: str, size_average: bool | None, reduce: bool | None, reduction: str
) -> str:
    """One of "none", "mean" and "sum". The deprecated flags win if either is given."""
    if size_average is not None or reduce is not None:
        return legacy_reduction(name, size_average, reduce)
    if reduction not in REDUCTIONS:
        raise ValueError(f"{name}: reduction must be 'none', 'mean' or 'sum', got {reduction!r}")
    return reduction


def reduce_loss(loss: Tensor, reduction: str) -> Tensor:
    """Apply a reduction that `resolve_reduction` returned."""
    if reduction == "none":
        return loss
    return loss.mean() if reduction == "mean" else loss.sum()
