"""Optimizers, which update parameters from their gradients, and learning-rate schedules."""

from tinytensor.optim import lr_scheduler
from tinytensor.optim.adam import Adam
from tinytensor.optim.adamw import AdamW
from tinytensor.optim.optimizer import Optimizer
from tinytensor.optim.sgd import SGD

__all__ = ["SGD", "Adam", "AdamW", "Optimizer", "lr_scheduler"]
