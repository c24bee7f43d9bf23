"""The hot floating-point kernels: one source, compiled once for each instruction set.

Each build lies in a folder of its own. Adding one of them to `__path__` makes `simd.gemm` and its
neighbours mean that build, for Python's `import` and Cython's `cimport` alike.
"""

import os

from tinytensor._cext.processor import instruction_sets

AVAILABLE: list[str] = instruction_sets()
BUILD = os.environ.get("TINYTENSOR_SIMD") or AVAILABLE[-1]
if BUILD not in AVAILABLE:
    raise ImportError(f"TINYTENSOR_SIMD is {BUILD!r}; this processor runs {', '.join(AVAILABLE)}")
__path__.append(os.path.join(__path__[0], BUILD))
