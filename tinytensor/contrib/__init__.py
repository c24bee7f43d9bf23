"""Operators for particular fields, which PyTorch leaves to other packages."""

from tinytensor._lazy import offer as _offer

__all__ = ["fused", "graph", "lowbit", "named", "quantum", "spiking", "vision"]

_offer(globals(), modules=__all__)
