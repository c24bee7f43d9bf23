"""Layers, losses and the Module class that holds their state."""

from tinytensor.nn import functional

__all__ = ["functional"]
