"""Small inputs for the autograd tests."""

import numpy as np


def leaf(lib, values):
    """A float64 or complex128 tensor that requires grad."""
    return lib.tensor(np.asarray(values) * 1.0, requires_grad=True)


def noise(lib, *shape, seed=0, complex=False):
    """A leaf of random values, the same in both libraries."""
    real, imaginary = np.random.default_rng(seed).normal(size=(2, *shape))
    return leaf(lib, real + 1j * imaginary if complex else real)
