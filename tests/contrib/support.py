import numpy

import tinytensor as tt

DEVICES = ["cpu", "reference"]  # the kernels, and the composites


def random(*shape, dtype=tt.float64, seed=0, grad=False):
    generator = tt.Generator().manual_seed(seed + sum(shape))
    return tt.randn(shape, dtype=dtype, generator=generator).requires_grad_(grad)


def array(value):
    return value.detach().cpu().numpy() if isinstance(value, tt.Tensor) else numpy.asarray(value)


def close(actual, expected, tolerance=1e-9):
    assert tuple(actual.shape) == array(expected).shape
    numpy.testing.assert_allclose(array(actual), array(expected), tolerance, tolerance)


def check_gradients(function, *inputs):
    """The first and second derivatives, against finite differences."""
    inputs = [x.detach().requires_grad_() for x in inputs]
    assert tt.autograd.gradcheck(function, inputs, atol=1e-8, rtol=1e-5, fast_mode=True)
    assert tt.autograd.gradgradcheck(function, inputs, atol=1e-8, rtol=1e-5, fast_mode=True)
