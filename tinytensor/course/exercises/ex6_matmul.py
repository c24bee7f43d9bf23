"""Lesson 6: your kernel as the cpu's matrix product. Exercises 6.1 to 6.4 are in ex6_kernels.pyx.

To check your work: python -m tinytensor.course check . 6
"""

import ex6_kernels  # noqa: F401

from tinytensor import Tensor


def backend_matmul(out: Tensor, first: Tensor, second: Tensor) -> None:
    """6.5  `Backend.matmul` for float32, by `ex6_kernels.run_tiled(out, first, second)`.

    The shapes are (..., m, n), (..., m, k) and (..., k, n), with the same leading sizes, or none.
    Any of the three may have any strides.

    6.6 has no code of its own: it puts this function in the place of the cpu's, and trains a model.
    """
    raise NotImplementedError
