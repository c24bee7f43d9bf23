"""Operators for particular fields, which PyTorch leaves to other packages."""

from tinytensor._lazy import offer as _offer

__all__: list[str] = ["lowbit"]

_offer(globals(), modules=__all__)
