"""Errors that a kernel finds. It cannot raise, so it leaves a note that the next wait reads."""

from __future__ import annotations

import ctypes

from tinytensor_cuda.runtime import Gpu

BAD_INDEX, ZERO_DIVISOR = 1, 2  # as in common.cuh
_LATE = "an earlier operator on cuda:{} found this; run on the cpu to see which one"


class Faults:
    """The `Fault` of common.cuh. It is in pinned memory, so reading it needs no copy."""

    def __init__(self, gpu: Gpu) -> None:
        self._memory, self.address = gpu.allocate_pinned(24)
        self._note = (ctypes.c_int64 * 3).from_address(self.address)
        self._note[0] = 0
        self._late = _LATE.format(gpu.index)
        self._codes = {"ZeroDivisionError: an integer was divided by zero": ZERO_DIVISOR}

    def code_for(self, message: str) -> int:
        """The code that makes a RuntimeError with this message."""
        return self._codes.setdefault(message, ZERO_DIVISOR + len(self._codes))

    def check(self) -> None:
        """Raise the first error since the last check. The device stays usable."""
        if self._note[0]:
            code, value, size = self._note[:]
            self._note[0] = 0
            if code == BAD_INDEX:
                raise IndexError(f"index {value} is out of bounds for size {size} ({self._late})")
            raise RuntimeError(f"{list(self._codes)[code - ZERO_DIVISOR]} ({self._late})")
