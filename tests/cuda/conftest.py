"""Every test here runs on the emulator, or with `--gpu` on a real device."""

import sys

import pytest

import tinytensor
from tests.cuda import emulator, ptx


@pytest.fixture(scope="module", autouse=True)
def device(request):
    """Afterwards, NVRTC compiles each kernel that the file launched, and its PTX is checked."""
    if request.config.option.gpu:
        yield
        return
    if sys.platform != "linux":
        pytest.skip("the emulator needs Linux")
    with emulator.installed():
        yield
    kernels, emulator.launched = list(emulator.launched), {}
    ptx.check_kernels(kernels, request.config.option.all)


@pytest.fixture(autouse=True)
def no_error_is_left_behind(device):
    yield
    tinytensor.devices.get_backend("cuda").synchronize()
