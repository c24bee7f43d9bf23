"""The layers and losses as plain functions. Each is declared in `operators/` with the form `NN`."""

from tinytensor.operators.declare import NN_FUNCTIONS as _NN_FUNCTIONS

globals().update(_NN_FUNCTIONS)
