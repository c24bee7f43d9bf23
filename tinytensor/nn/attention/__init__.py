"""Choosing among implementations of `scaled_dot_product_attention`, and causal masks by name."""

from __future__ import annotations

import contextlib
import enum
from collections.abc import Iterator, Sequence

from tinytensor._lazy import offer as _offer

__all__ = ["SDPBackend", "sdpa_kernel"]


class SDPBackend(enum.Enum):
    """PyTorch's implementations of attention, which all compute the same thing."""

    ERROR = -1
    MATH = 0
    FLASH_ATTENTION = 1
    EFFICIENT_ATTENTION = 2
    CUDNN_ATTENTION = 3
    OVERRIDEABLE = 4


@contextlib.contextmanager
def sdpa_kernel(
    backends: SDPBackend | Sequence[SDPBackend], set_priority: bool = False
) -> Iterator[None]:
    """Changes nothing: each device here has one implementation, which takes every argument."""
    listed = backends if isinstance(backends, (list, tuple)) else [backends]
    if not all(isinstance(backend, SDPBackend) for backend in listed):
        raise AssertionError(
            f"sdpa_kernel: needs an SDPBackend or a list of them, got {backends!r}"
        )
    yield


_offer(globals(), modules=("bias",))
