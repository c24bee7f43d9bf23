"""Compares one call on the GPU with PyTorch's on the cpu."""

import contextlib

import pytest
import torch

from tests.cuda.emulator import hardware
from tests.harness import Row, call
from tests.harness.calls import check_call
from tests.harness.gradients import check_gradients

emulator_only = pytest.mark.skipif("config.option.gpu", reason="looks inside the emulator")


def check_on_gpu(function, *args, dtypes=(torch.float32,), layouts=(None,), **options):
    """The result and the first gradients. `tolerance` and `grad` are as in a row."""
    flags = {"tolerance": options.pop("tolerance", 4), "grad": options.pop("grad", 1)}
    sample = call(*args, **options)
    row = Row(function, sample, name=getattr(function, "__name__", function), **flags)
    for dtype in dtypes:
        for layout in layouts:
            refusal = check_call(row, sample, dtype, layout, device="cuda")
            assert refusal is None, f"PyTorch refuses {sample} in {dtype}: {refusal}"
            if row.grad:
                check_gradients(row, sample, dtype, layout, order=row.grad, device="cuda")


@contextlib.contextmanager
def counting():
    """The emulator's counts of "launch", "gemm", "upload", "download" and "wait" in a block."""
    hardware.calls.clear()
    yield hardware.calls
