"""`tinytensor.overrides` gives what PyTorch's does."""

import pytest
import torch

import tinytensor as tt


@pytest.mark.parametrize("lib", [tt, torch])
def test_a_plain_function_can_honour_the_protocol(lib):
    class Duck:
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            return func.__name__, types, kwargs

    def scale(x, by):
        if lib.overrides.has_torch_function_unary(x):
            return lib.overrides.handle_torch_function(scale, (x,), x, by=by)
        return x * by

    assert scale(Duck(), 2) == ("scale", (Duck,), {"by": 2})
    assert scale(lib.nn.Parameter(lib.ones(1)), 2).item() == 2
    assert lib.overrides.is_tensor_like(Duck()) and not lib.overrides.is_tensor_like(1)


@pytest.mark.parametrize("lib", [tt, torch])
def test_a_mode_can_change_calls(lib):
    class InFloat64(lib.overrides.TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            extra = {"dtype": lib.float64} if func is lib.ones else {}
            return func(*args, **(kwargs or {}), **extra)

    with InFloat64():
        inside = lib.ones(2) + 1
    assert (inside.dtype, lib.ones(2).dtype) == (lib.float64, lib.float32)
