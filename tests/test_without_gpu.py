"""What a machine with no GPU sees of the CUDA plugin."""

import subprocess
import sys
import types

import pytest

import tinytensor as tt
from tinytensor import devices
from tinytensor.devices import generator
from tinytensor_cuda import CudaBackend


class DriverError(RuntimeError):
    def __init__(self, status):
        self.status = status


@pytest.fixture(params=["pip install", "no usable NVIDIA driver", "no GPU is visible"])
def reason(request, monkeypatch):
    """The words of the error, in each way that a GPU can be missing."""

    def count():
        raise DriverError(35 if "driver" in request.param else 100)

    runtime = types.SimpleNamespace(getDeviceCount=count, CUDARuntimeError=DriverError)
    cupy = types.SimpleNamespace(cuda=types.SimpleNamespace(runtime=runtime))
    monkeypatch.setitem(sys.modules, "cupy", None if "pip" in request.param else cupy)
    monkeypatch.setattr(devices, "_plugins", {"cuda": CudaBackend})
    monkeypatch.setattr(devices, "_without_index", {})
    others = {name: one for name, one in devices._backends.items() if one.device.type != "cuda"}
    monkeypatch.setattr(devices, "_backends", others)
    return request.param


def test_each_way_to_lack_a_gpu_has_its_own_error(reason):
    uses = [tt.ones(1).cuda, tt.ones(1).pin_memory, tt.nn.Linear(1, 1).cuda, tt.cuda.Stream]
    uses += [tt.cuda.synchronize, tt.cuda.current_device, tt.cuda.get_device_name]
    for use in (*uses, lambda: tt.zeros(1, device="cuda"), lambda: tt.Generator("cuda")):
        with pytest.raises(RuntimeError, match=reason):
            use()


def test_questions_are_answered_and_seeding_works(reason):
    cuda = tt.cuda
    assert not (cuda.is_available() or cuda.is_initialized() or cuda.is_bf16_supported())
    assert cuda.device_count() == cuda.memory_allocated() == cuda.max_memory_reserved() == 0
    assert cuda.get_rng_state_all() == cuda.get_arch_list() == list(cuda.default_generators) == []
    assert not tt.accelerator.is_available() and tt.accelerator.current_accelerator() is None
    with cuda.device(-1), cuda.stream(None), cuda.device_of(tt.ones(1)), tt.random.fork_rng():
        cuda.manual_seed_all(1)
        cuda.empty_cache()
    assert not tt.ones(1, pin_memory=True).is_pinned()


def test_a_seed_reaches_a_gpu_that_is_first_used_later(monkeypatch):
    monkeypatch.setattr(generator, "_device_generators", {})
    tt.manual_seed(11)
    with tt.random.fork_rng():
        tt.manual_seed(12)
        assert generator.device_generator(tt.device("cuda:1")).initial_seed() == 12
    seeds = [generator.device_generator(tt.device(index)).initial_seed() for index in (0, 1)]
    assert seeds == [11, 11]


def test_nothing_imports_cupy_until_a_gpu_is_asked_about():
    program = """
import sys, tinytensor as tt, tinytensor_cuda
tt.manual_seed(0), tt.cuda.manual_seed_all(0), tt.cuda.empty_cache(), tt.backends.cuda.is_built()
assert "cupy" not in sys.modules
"""
    path = f"import sys; sys.path[:] = {sys.path!r}"
    subprocess.run([sys.executable, "-c", path + program], check=True)


def test_the_switches_for_attention_are_remembered():
    flags = tt.backends.cuda
    with flags.sdp_kernel(enable_math=False):
        flags.enable_flash_sdp(False)
        assert not (flags.math_sdp_enabled() or flags.flash_sdp_enabled())
    assert flags.math_sdp_enabled() and flags.flash_sdp_enabled()
