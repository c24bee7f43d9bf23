"""The reductions of a loss by number, as the top-level losses take them."""

from __future__ import annotations

from tinytensor.operators._loss_reduction import REDUCTIONS, legacy_reduction, resolve_reduction


def get_enum(reduction: str) -> int:
    """0 for "none", 1 for "mean" and 2 for "sum"."""
    return REDUCTIONS.index(resolve_reduction("loss", None, None, reduction))


def legacy_get_string(size_average: bool | None, reduce: bool | None) -> str:
    """The reduction that the two deprecated flags stand for."""
    return legacy_reduction("loss", size_average, reduce)
