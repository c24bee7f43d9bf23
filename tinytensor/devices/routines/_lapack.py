"""What the decompositions share: which library runs them, on how many threads, and their errors.

`numpy.linalg` loops over a batch in C, and is always there. But it computes float32 in float64, so
a large float32 matrix goes to SciPy if that is installed.
"""

from __future__ import annotations

import contextlib
import functools
import math
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tinytensor._cext.parallel import get_num_threads
from tinytensor.devices.routines import Array, Library, LinAlgError

_LARGE = (
    64 * 64
)  # elements of a matrix; below this a call's overhead counts, and BLAS has one thread
# After a call, OpenBLAS's threads spin for tens of milliseconds on the cores that ours need. They
# pay for that only in work of about this many multiplications.
_WORTH_THREADS = 512**3


def is_large(matrices: Array) -> bool:
    return matrices.size > 0 and math.prod(matrices.shape[-2:]) >= _LARGE


def optional(library: Library, module: str) -> Any:
    """The device's version of a module, or None."""
    try:
        return library(module)
    except (ImportError, NotImplementedError):
        return None


def single_precision(library: Library, name: str, matrices: Array) -> Any:
    """SciPy's function of this name or LAPACK's, if NumPy would be slower. Otherwise None."""
    if matrices.dtype.char not in "fF" or not is_large(matrices):
        return None
    lapack = optional(library, "scipy.linalg.lapack")
    if lapack is None:
        return None
    if hasattr(lapack, f"s{name}"):
        return lapack.get_lapack_funcs(name, (matrices,))
    return functools.partial(getattr(library("scipy.linalg"), name), check_finite=False)


def required(module: Any, name: str, routine: str) -> Any:
    if not hasattr(module, name):
        raise NotImplementedError(
            f"{routine}: needs {name}, which {module.__name__} lacks; upgrade it"
        )
    return getattr(module, name)


def each(library: Library, function: Callable[..., Any], *batches: Array) -> list[Array]:
    """Apply a function of single matrices, which returns a tuple, to a batch that is not empty."""
    numpy, shape = library("numpy"), batches[0].shape[:-2]
    results = [function(*(batch[place] for batch in batches)) for place in np.ndindex(shape)]
    stacks = (
        numpy.stack(parts) if len(parts) > 1 else numpy.asarray(parts[0])[None]
        for parts in zip(*results, strict=True)
    )
    return [stack.reshape(shape + stack.shape[1:]) for stack in stacks]


@functools.cache
def _thread_pools(with_scipy: bool) -> Any:
    """SciPy brings a BLAS of its own, so the search is repeated once it is loaded."""
    from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

    return ThreadpoolController().select(user_api="blas")


_limit_lock = threading.Lock()


@contextlib.contextmanager
def _blas_threads(count: int) -> Iterator[None]:
    """The limit is the whole process's, so of calls that overlap only the first sets it."""
    with contextlib.ExitStack() as stack:
        if _limit_lock.acquire(blocking=False):
            stack.callback(_limit_lock.release)
            stack.enter_context(_thread_pools("scipy.linalg" in sys.modules).limit(limits=count))
        yield


def uses_lapack(routine: Callable[..., Any]) -> Callable[..., Any]:
    """Keep a routine within `set_num_threads`, and make its library's error ours."""

    @functools.wraps(routine)
    def bounded(library: Library, matrices: Array, *arguments: Any) -> Any:
        arrays = [matrices, *(item for item in arguments if hasattr(item, "shape"))]
        limit: Any = contextlib.nullcontext()
        if any(map(is_large, arrays)):
            optional(library, "scipy.linalg")  # so that its threads are found too
            work = min(matrices.shape[-2:]) * max(math.prod(item.shape[-2:]) for item in arrays)
            limit = _blas_threads(get_num_threads() if work >= _WORTH_THREADS else 1)
        try:
            with limit:
                return routine(library, matrices, *arguments)
        except np.linalg.LinAlgError as error:
            raise LinAlgError(f"linalg.{routine.__name__}: {error}") from None

    return bounded
