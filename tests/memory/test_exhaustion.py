"""An allocation that fails raises, wherever it is, and the same call works when there is room."""

import ctypes
import os
import subprocess
import sys

import pytest

import tinytensor as tt
from tests.harness import limits

# A fresh process has no freed memory to hand out, so the cap decides which allocation fails.
PROGRAM = """
import contextlib, runpy, sys
import tinytensor as tt, tinytensor.nn.functional as F

memory_cap = runpy.run_path(sys.argv[1])["memory_cap"]  # its package would import PyTorch

def attempt(function, room):
    with contextlib.suppress(RuntimeError):
        tt.empty(2**60)  # a failure empties the cache
    try:
        with memory_cap(room):
            return function()
    except (RuntimeError, MemoryError) as error:
        assert isinstance(error, MemoryError) or "out of memory" in str(error), error

line, square, image = tt.rand(2**18), tt.rand(512, 512), tt.rand(1, 16, 128, 128)
weight = tt.rand(16, 16, 3, 3, requires_grad=True)
for name, function in {
    "median, whose scratch is all that it needs": lambda: line.median(0).values,
    "sort": lambda: line.sort().indices,
    "matmul": lambda: square @ square,
    "attention": lambda: F.scaled_dot_product_attention(image, image, image),
    "pooling": lambda: F.max_pool2d(square[None], 3, 1, 1),
    "interpolate": lambda: F.interpolate(image, scale_factor=1.5, mode="bilinear"),
    "nonzero": lambda: square.nonzero(),
    "cat": lambda: tt.cat([line, line]),
    "resize_": lambda: line.clone().resize_(2**19)[: 2**18],
    "backward": lambda: tt.autograd.grad(F.conv2d(image, weight).relu().sum(), weight)[0],
}.items():
    expected, room = function(), 1 << 18
    while (result := attempt(function, room)) is None:
        room += 1 << 18
    assert room > 1 << 18, f"{name} never failed"
    assert tt.equal(result, expected) and tt.is_grad_enabled(), name
"""


@pytest.mark.skipif(
    limits.SANITIZED or not hasattr(ctypes.CDLL(None), "gnu_get_libc_version"),
    reason="caps the addresses that glibc's malloc can have",
)
def test_each_allocation_of_a_call_can_fail_in_turn():
    settings = {"MALLOC_MMAP_THRESHOLD_": "65536", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-c", PROGRAM, limits.__file__]
    subprocess.run(command, env=os.environ | settings, check=True)


@pytest.mark.kernel
def test_scratch_that_cannot_be_had_raises():
    with pytest.raises(RuntimeError, match="out of memory"):
        tt.ones(1).expand(2**50).median(0)
    assert tt.arange(3.0).median() == 1


@pytest.mark.kernel
def test_a_tensor_that_cannot_grow_stays_as_it_was():
    tensor = tt.arange(3.0)
    for grow in (tensor.resize_, tensor.untyped_storage().resize_):
        with pytest.raises(RuntimeError, match="out of memory"):
            grow(2**55)
    assert (tensor.tolist(), len(tensor.untyped_storage())) == ([0, 1, 2], 12)
