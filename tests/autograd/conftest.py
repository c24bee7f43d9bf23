import gc

import pytest
import torch

import tinytensor


@pytest.fixture(params=[tinytensor, torch], ids=["ours", "oracle"])
def lib(request):
    """A test that takes this runs on PyTorch too, which checks the test's own expectations."""
    return request.param


@pytest.fixture
def no_collector():
    """Only reference counting frees objects."""
    gc.disable()
    yield
    gc.enable()
