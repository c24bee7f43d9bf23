"""Optimizers, which update parameters from their gradients, and learning-rate schedules."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from tinytensor._lazy import offer as _offer
from tinytensor.optim import lr_scheduler
from tinytensor.optim._adafactor import Adafactor
from tinytensor.optim._muon import Muon
from tinytensor.optim.adadelta import Adadelta
from tinytensor.optim.adagrad import Adagrad
from tinytensor.optim.adam import Adam
from tinytensor.optim.adamax import Adamax
from tinytensor.optim.adamw import AdamW
from tinytensor.optim.asgd import ASGD
from tinytensor.optim.lbfgs import LBFGS
from tinytensor.optim.nadam import NAdam
from tinytensor.optim.optimizer import Optimizer
from tinytensor.optim.radam import RAdam
from tinytensor.optim.rmsprop import RMSprop
from tinytensor.optim.rprop import Rprop
from tinytensor.optim.sgd import SGD
from tinytensor.optim.sparse_adam import SparseAdam

if _TYPE_CHECKING:
    from tinytensor.optim import swa_utils

__all__ = [
    "ASGD", "LBFGS", "SGD", "Adadelta", "Adafactor", "Adagrad", "Adam", "AdamW", "Adamax", "Muon",
    "NAdam", "Optimizer", "RAdam", "RMSprop", "Rprop", "SparseAdam", "lr_scheduler", "swa_utils",
]  # fmt: skip

_offer(globals(), modules=("_functional", "swa_utils"))
