"""Automatic differentiation. Start reading at `tape.py`."""

from typing import TYPE_CHECKING

from tinytensor._lazy import offer as _offer
from tinytensor.autograd import _methods  # noqa: F401 (attaches them to Tensor)
from tinytensor.autograd._backward import backward, grad
from tinytensor.autograd.anomaly_mode import (
    detect_anomaly,
    is_anomaly_check_nan_enabled,
    is_anomaly_enabled,
    set_anomaly_enabled,
    set_detect_anomaly,
)
from tinytensor.autograd.function import Function
from tinytensor.autograd.grad_mode import (
    enable_grad,
    inference_mode,
    is_grad_enabled,
    is_inference_mode_enabled,
    no_grad,
    set_grad_enabled,
)

if TYPE_CHECKING:
    from tinytensor.autograd import forward_ad, functional, graph  # noqa: F401
    from tinytensor.autograd._gradcheck import gradcheck, gradgradcheck
    from tinytensor.autograd.variable import Variable

__all__ = [
    "Function",
    "Variable",
    "backward",
    "detect_anomaly",
    "enable_grad",
    "grad",
    "gradcheck",
    "gradgradcheck",
    "inference_mode",
    "is_anomaly_check_nan_enabled",
    "is_anomaly_enabled",
    "is_grad_enabled",
    "is_inference_mode_enabled",
    "no_grad",
    "set_anomaly_enabled",
    "set_detect_anomaly",
    "set_grad_enabled",
]

# Loading a module binds its name here. Once that is done and undone, it is free for the function.
__import__("tinytensor.autograd.gradcheck")
del globals()["gradcheck"]

_offer(
    globals(),
    modules=("forward_ad", "functional", "graph", "variable"),
    names={
        "Variable": "tinytensor.autograd.variable",
        **dict.fromkeys(("gradcheck", "gradgradcheck"), "tinytensor.autograd._gradcheck"),
    },
)
