"""Anomaly detection: find the operator whose gradient fails or is NaN, and where it was called."""

from __future__ import annotations

import warnings

from tinytensor._cext.blocks import Block
from tinytensor.autograd.tape import Anomalies

__all__ = ["detect_anomaly", "set_detect_anomaly"]


def set_anomaly_enabled(enabled: bool, check_nan: bool = True) -> None:
    """Turn anomaly detection on or off, for every thread."""
    if not isinstance(enabled, bool) or not isinstance(check_nan, bool):
        raise TypeError(f"set_anomaly_enabled: takes True or False, got {enabled!r}, {check_nan!r}")
    Anomalies.enabled, Anomalies.check_nan = enabled, check_nan


def is_anomaly_enabled() -> bool:
    """Whether anomaly detection is on."""
    return Anomalies.enabled


def is_anomaly_check_nan_enabled() -> bool:
    """Whether anomaly detection, when it is on, takes a NaN in a gradient for an error."""
    return Anomalies.check_nan


class _Switch(Block):
    def _save(self) -> tuple[bool, bool]:
        return Anomalies.enabled, Anomalies.check_nan

    def _restore(self, outside: tuple[bool, bool]) -> None:
        Anomalies.enabled, Anomalies.check_nan = outside


class set_detect_anomaly(_Switch):
    """Turn anomaly detection on or off: for good as a plain call, or else for a `with` block."""

    def __init__(self, mode: bool, check_nan: bool = True) -> None:
        self._outside = super()._save()
        set_anomaly_enabled(mode, check_nan)

    def _save(self) -> tuple[bool, bool]:
        return self._outside

    def _apply(self) -> None:
        pass


class detect_anomaly(_Switch):
    """Inside this block, a node that fails in backward reports the forward call that made it.

    With `check_nan`, a NaN in any gradient is such a failure.
    """

    def __init__(self, check_nan: bool = True) -> None:
        self.check_nan = check_nan
        warnings.warn("detect_anomaly: slows every operator; use it only to debug", stacklevel=2)

    def _apply(self) -> None:
        set_anomaly_enabled(True, self.check_nan)
