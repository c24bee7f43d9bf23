"""PyTorch's module of this name. The package's attribute `gradcheck` is the function."""

from tinytensor._lazy import offer

__all__ = ["GradcheckError", "gradcheck", "gradgradcheck"]  # noqa: F822

offer(globals(), names=dict.fromkeys(__all__, "tinytensor.autograd._gradcheck"))
