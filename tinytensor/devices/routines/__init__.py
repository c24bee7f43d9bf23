"""Decompositions, FFT and special functions: the work that we leave to NumPy, SciPy or CuPy.

Each routine is written once, for any library with NumPy's interface, in the file of its family:
"linalg.svd" is the function `svd` in `linalg.py`. It is given `library`, which imports the device's
version of a module such as "numpy.linalg" or "scipy.special", and then its arguments, with tensors
as arrays that it must not write to. It returns one array for each result.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tinytensor._tensor import Tensor

if TYPE_CHECKING:
    from tinytensor.devices.interface import Backend

Array = Any
Library = Callable[[str], Any]


class LinAlgError(RuntimeError):
    """A matrix lacks what a decomposition needs: it is singular, say, or not positive-definite."""

    __module__ = "tinytensor.linalg"


def run(backend: Backend, name: str, outs: Sequence[Tensor], arguments: Sequence[Any]) -> None:
    """Fill `outs` with the results of the routine `name`."""
    if outs and not any(out.numel() for out in outs):  # NumPy would visit each empty item
        return
    family, _, function = name.partition(".")
    routine = getattr(importlib.import_module(f"{__name__}.{family}"), function)

    def library(module: str) -> Any:
        return backend.array_module(module, function)

    arrays = [backend.as_array(item) if isinstance(item, Tensor) else item for item in arguments]
    with np.errstate(all="ignore"):
        results = routine(library, *arrays)
        if not isinstance(results, (tuple, list)):
            results = (results,)
        for out, result in zip(outs, results, strict=True):
            backend.as_array(out)[...] = result


def host_module(name: str, routine: str) -> Any:
    """A module of NumPy or SciPy."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name != "scipy":
            raise
        raise ModuleNotFoundError(
            f'{routine} needs SciPy: run `pip install ".[sci]"` in a clone of tinytensor',
            name="scipy",
        ) from None
