"""PyTorch's module of this name. The package's attribute `gradcheck` is the function."""

from tinytensor._lazy import offer as _offer

__all__ = ["GradcheckError", "gradcheck", "gradgradcheck"]  # noqa: F822

_offer(globals(), names=dict.fromkeys(__all__, "tinytensor.autograd._gradcheck"))
