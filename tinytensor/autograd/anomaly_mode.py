"""Anomaly detection: find the operator whose gradient fails or is NaN, and where it was called."""

from __future__ import annotations

import warnings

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


class set_detect_anomaly:
    """Turn anomaly detection on or off: for good as a plain call, or else for a `with` block."""

    def __init__(self, mode: bool, check_nan: bool = True) -> None:
        self._outside = Anomalies.enabled, Anomalies.check_nan
        set_anomaly_enabled(mode, check_nan)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        set_anomaly_enabled(*self._outside)


class detect_anomaly:
    """Inside this block, a node that fails in backward reports the forward call that made it.

    With `check_nan`, a NaN in any gradient is such a failure.
    """

    def __init__(self, check_nan: bool = True) -> None:
        self.check_nan = check_nan
        self._outside: list[tuple[bool, bool]] = []
        warnings.warn("detect_anomaly: slows every operator; use it only to debug", stacklevel=2)

    def __enter__(self) -> None:
        self._outside.append((Anomalies.enabled, Anomalies.check_nan))
        set_anomaly_enabled(True, self.check_nan)

    def __exit__(self, *exception: object) -> None:
        set_anomaly_enabled(*self._outside.pop())
