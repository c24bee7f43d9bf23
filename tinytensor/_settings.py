"""Switches for repeatability and precision. The cpu meets the strictest of them in any case."""

from __future__ import annotations

import warnings

_DEBUG_MODES = ("default", "warn", "error")
_PRECISIONS = ("highest", "high", "medium")


class _Choices:
    deterministic: bool = False
    warn_only: bool = False
    matmul_precision: str = "highest"


_chosen = _Choices()


def use_deterministic_algorithms(mode: bool, *, warn_only: bool = False) -> None:
    """Ask that one input give one result. At one thread count, the cpu always does so."""
    if not (isinstance(mode, bool) and isinstance(warn_only, bool)):
        raise TypeError(
            f"use_deterministic_algorithms: expected True or False, got {mode!r} and {warn_only!r}"
        )
    _chosen.deterministic, _chosen.warn_only = mode, warn_only


def are_deterministic_algorithms_enabled() -> bool:
    """The `mode` last given to `use_deterministic_algorithms`."""
    return _chosen.deterministic


def is_deterministic_algorithms_warn_only_enabled() -> bool:
    """The `warn_only` last given to `use_deterministic_algorithms`."""
    return _chosen.warn_only


def set_deterministic_debug_mode(debug_mode: int | str) -> None:
    """`use_deterministic_algorithms` by level: 0 or "default", 1 or "warn", 2 or "error"."""
    if not isinstance(debug_mode, (int, str)):
        raise TypeError(f"set_deterministic_debug_mode: expected an int or str, got {debug_mode!r}")
    level = _DEBUG_MODES.index(debug_mode) if debug_mode in _DEBUG_MODES else debug_mode
    if level not in (0, 1, 2):
        raise RuntimeError(
            f"set_deterministic_debug_mode: expected 0 to 2 or one of {_DEBUG_MODES}, got {level!r}"
        )
    use_deterministic_algorithms(level != 0, warn_only=level == 1)


def get_deterministic_debug_mode() -> int:
    """The level that `set_deterministic_debug_mode` would take for the present choice."""
    return 2 - _chosen.warn_only if _chosen.deterministic else 0


def set_float32_matmul_precision(precision: str) -> None:
    """Allow float32 products to keep fewer digits: "high" or "medium". The cpu keeps them all."""
    if precision in _PRECISIONS:
        _chosen.matmul_precision = precision
    else:
        warnings.warn(
            f"set_float32_matmul_precision: {precision!r} is not in {_PRECISIONS}; nothing changes",
            stacklevel=2,
        )


def get_float32_matmul_precision() -> str:
    """The choice last given to `set_float32_matmul_precision`."""
    return _chosen.matmul_precision


def set_flush_denormal(mode: bool) -> bool:
    """Whether the processor was put in this mode. It is never told to flush denormals to 0."""
    return not mode
