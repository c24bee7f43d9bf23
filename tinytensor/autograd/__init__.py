"""Automatic differentiation. Start reading at `tape.py`."""

from tinytensor.autograd._backward import backward, grad

__all__ = ["backward", "grad"]
