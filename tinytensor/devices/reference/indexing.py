"""Reading and writing at the places that an index tensor names."""

from __future__ import annotations

import numpy as np

from tinytensor._cext.dtypes import int64
from tinytensor._cext.layout import allocate
from tinytensor._cext.views import transpose
from tinytensor._tensor import Tensor
from tinytensor.devices.host import host_array
from tinytensor.devices.reference.arrays import Array, read, write

_COMBINERS: dict[str, np.ufunc] = {
    "sum": np.add,
    "prod": np.multiply,
    "max": np.maximum,
    "min": np.minimum,
}


def check_indices(index: Tensor, low: int, high: int) -> None:
    values = read(index)
    wrong = values[(values < low) | (values >= high)]
    if wrong.size:
        raise IndexError(f"index {wrong[0]} is out of bounds for size {high}")


def _places(index: Tensor, dim: int, size: int, wraps: bool) -> tuple[Array, ...]:
    """A NumPy index: each item's own position, but with its value in place along `dim`."""
    check_indices(index, -size if wraps else 0, size)
    places = list(np.indices(index.shape, sparse=True))
    if places:
        places[dim] = read(index)
    return tuple(places)


def gather(out: Tensor, source: Tensor, dim: int, index: Tensor, wraps: bool = False) -> None:
    places = _places(index, dim, source.shape[dim] if source.ndim else 1, wraps)
    host_array(out)[...] = host_array(source)[places]


def scatter(
    out: Tensor, dim: int, index: Tensor, source: Tensor, combine: str, wraps: bool = False
) -> None:
    places = _places(index, dim, out.shape[dim] if out.ndim else 1, wraps)
    if combine == "assign":
        host_array(out)[places] = host_array(source).copy()
        return
    totals = np.array(read(out))
    with np.errstate(all="ignore"):
        _COMBINERS[combine].at(totals, places, read(source))
    write(out, totals[places], places)


def nonzero(input: Tensor) -> Tensor:
    places = np.argwhere(read(input))
    result = transpose(allocate(input._backend, places.shape[::-1], int64), 0, 1)  # by columns
    write(result, places)
    return result
