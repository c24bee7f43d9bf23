"""Schedules that change an optimizer's learning rates. Call `step` after the optimizer's."""

from tinytensor.optim.lr_scheduler._base import (  # noqa: F401 (other schedules import them)
    LRScheduler,
    _enable_get_lr_call,
    _format_param,
    _LRScheduler,
    _warn_get_lr_called_within_step,
)
from tinytensor.optim.lr_scheduler._combined import ChainedScheduler, SequentialLR
from tinytensor.optim.lr_scheduler._cycles import CosineAnnealingWarmRestarts, CyclicLR, OneCycleLR
from tinytensor.optim.lr_scheduler._decays import (
    ConstantLR,
    CosineAnnealingLR,
    ExponentialLR,
    LambdaLR,
    LinearLR,
    MultiplicativeLR,
    MultiStepLR,
    PolynomialLR,
    StepLR,
)
from tinytensor.optim.lr_scheduler._plateau import ReduceLROnPlateau
from tinytensor.optim.optimizer import Optimizer  # noqa: F401 (programs import it from here)

__all__ = [
    "ChainedScheduler",
    "ConstantLR",
    "CosineAnnealingLR",
    "CosineAnnealingWarmRestarts",
    "CyclicLR",
    "ExponentialLR",
    "LRScheduler",
    "LambdaLR",
    "LinearLR",
    "MultiStepLR",
    "MultiplicativeLR",
    "OneCycleLR",
    "PolynomialLR",
    "ReduceLROnPlateau",
    "SequentialLR",
    "StepLR",
]

for _name in __all__:  # pickles name this module, which never moves
    globals()[_name].__module__ = __name__
