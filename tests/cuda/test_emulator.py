"""Plants mistakes in the real kernels, and expects the emulator and the PTX check to find them."""

import ctypes
import os

import pytest

import tinytensor as tt
from tests.cuda import emulator, ptx
from tests.cuda.emulator.hardware import KernelError
from tests.cuda.support import emulator_only
from tinytensor.devices import get_backend
from tinytensor_cuda import compiler, maps
from tinytensor_cuda.launch import Kernel

pytestmark = emulator_only


@pytest.fixture
def plant(monkeypatch):
    """Edit a kernel's source for one test."""
    read_source = compiler.read_source

    def edit(file, old, new):
        text, headers = read_source(file)
        assert old in text
        changed = text.replace(old, new, 1), headers
        monkeypatch.setattr(
            compiler, "read_source", lambda name: changed if name == file else read_source(name)
        )

    monkeypatch.setattr(get_backend("cuda"), "launchers", {})
    monkeypatch.setattr(emulator, "launched", {})
    maps._plan.cache_clear()
    yield edit
    maps._plan.cache_clear()


def test_a_missing_barrier_in_a_reduction_gives_a_wrong_sum(plant):
    plant("reduce.cu", "__syncthreads();", "")
    x = tt.ones(4000).cuda()
    assert any(x.sum().item() != 4000 for _ in range(2))  # in one of the two orders of threads


def test_a_missing_barrier_in_a_transpose_gives_a_wrong_copy(plant):
    plant("map.cu", "__syncthreads();", "")
    x = tt.rand(32, 32)
    assert not tt.equal(x.cuda().t().contiguous().cpu(), x.t())


def test_a_barrier_that_some_threads_skip_is_caught(plant):
    plant("reduce.cu", "    State state =", "    if (!active) return;\n    State state =")
    with pytest.raises(KernelError, match="only some threads reach a barrier"):
        tt.ones(3, 64).cuda().sum(1)


def test_one_element_too_many_is_caught(plant):
    plant("map.cu", "number < layout.count", "number <= layout.count")
    with pytest.raises(KernelError, match="out of range, in thread 5 "):
        tt.ones(5, dtype=tt.uint8).cuda().clone()


def test_an_index_past_a_shared_array_is_caught(plant):
    plant("reduce.cu", "states[BLOCK]", "states[BLOCK - 1]")
    with pytest.raises(KernelError, match="out of range"):
        tt.ones(4096).cuda().sum()


def test_a_misaligned_wide_load_is_caught(plant):
    plant("reduce.cu", "packed ? items.count / V : 0", "items.count / V")
    with pytest.raises(KernelError, match="misaligned"):
        tt.ones(65).cuda()[1:].sum()


def arange(signature="P q q d d"):
    return Kernel("random.cu", "arange<float, double>", signature)


def test_memory_that_is_freed_or_elsewhere_is_refused():
    freed, host, other = tt.empty(4, device="cuda").data_ptr(), tt.ones(4), tt.ones(4).to(1)
    for address in (freed, host, other):
        with pytest.raises(KernelError, match=r"out of range|another device"):
            arange()(get_backend("cuda"), 1, 32, address, 1, 4, 0.0, 1.0)


def test_an_argument_of_the_wrong_width_or_kind_is_caught():
    for signature in ("P q i d d", "P q q q d", "P q q d"):
        with pytest.raises(KernelError, match="takes"):
            arange(signature).on(get_backend("cuda"))
    with pytest.raises(AssertionError, match=r"takes \[8, 8, 8, 8, 8\], got \[8, 8, 4, 8, 8\]"):
        ptx.check_parameters("random.cu", [arange("P q i d d")])


def test_the_host_cannot_read_device_memory():
    reader, writer = os.pipe()
    write = ctypes.CDLL(None).write
    for device, written in (("cpu", 4), ("cuda", -1)):
        x = tt.ones(1).to(device)
        assert write(writer, ctypes.c_void_p(x.data_ptr()), 4) == written
    os.close(reader), os.close(writer)


def test_warp_shuffles_and_block_folds(plant):
    probe = "__global__ void probe(float* x) { x[threadIdx.x] = fold_block<Sum>(x[threadIdx.x]); }"
    plant("reduce.cu", "constexpr int SCAN_ITEMS", f"{probe}\nconstexpr int SCAN_ITEMS")
    x = tt.arange(96.0).cuda()
    Kernel("reduce.cu", "probe", "P")(x._backend, 1, 96, x)
    assert x.tolist() == [95 * 48] * 96
    with pytest.raises(KernelError, match="a shuffle names a lane"):
        Kernel("reduce.cu", "probe", "P")(x._backend, 1, 40, x)
