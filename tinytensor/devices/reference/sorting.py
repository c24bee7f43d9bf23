"""Sorting. NumPy, too, takes NaN for the largest value."""

from __future__ import annotations

import numpy as np

from tinytensor._tensor import Tensor
from tinytensor.devices.reference.arrays import read, write


def sort(values: Tensor, indices: Tensor, input: Tensor, dim: int, descending: bool) -> None:
    items = np.atleast_1d(read(input))
    if descending:  # backwards twice over, so that equal items keep their order
        order = np.argsort(np.flip(items, dim), dim, kind="stable")
        order = items.shape[dim] - 1 - np.flip(order, dim)
    else:
        order = np.argsort(items, dim, kind="stable")
    write(values, np.take_along_axis(items, order, dim).reshape(values.shape))
    write(indices, order.reshape(indices.shape))
