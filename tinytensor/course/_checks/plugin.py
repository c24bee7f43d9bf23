"""Lesson 8: a device plugin."""

from __future__ import annotations

import gc
from types import ModuleType
from typing import Any
from unittest import mock

import numpy as np

import tinytensor as tt
from tinytensor import devices
from tinytensor.course._checks import (
    Spy,
    Wrong,
    close,
    expect,
    perceptron,
    same,
    spirals,
    train,
    trial,
)
from tinytensor.testing import backend as kit


def _open(work: ModuleType) -> Any:
    devices._plugins["card"] = work.CardBackend  # as its entry point would
    return devices.get_backend("card")


def _agrees(lines: dict[str, str], **tensors: tt.Tensor) -> None:
    """Each expression must give on the card what it gives on the cpu. The values are hints."""
    for line, hint in lines.items():
        trial.call = f"{line}, on the card"
        moved = {name: tensor.to("card") for name, tensor in tensors.items()}
        close(eval(line, {"tt": tt}, moved), eval(line, {"tt": tt}, dict(tensors)), hint)


def _passes_the_kit(method: str, *dtypes: str) -> None:
    for name in kit.names():
        if name.startswith(method) and name.endswith(dtypes):
            trial.call = f"testing.backend.check('card', {name!r})"
            try:
                kit.check("card", name)
            except AssertionError as error:
                raise Wrong(f"differs from the reference device:{error}"[:900]) from None


def check_allocate(work: ModuleType) -> None:
    _open(work)
    trial.call = "x = tt.empty(250, device='card')"
    x = tt.empty(250, device="card")
    same(x.untyped_storage().nbytes(), 1000, what="the size of the storage")
    hint = "The block must live as long as the storage: make it the owner."
    same(work.card.bytes_in_use(), 1000, hint, what="the card's memory in use")
    work.card.array(x.data_ptr(), np.uint8, (1000,), (1,))
    trial.call += "; del x"
    del x
    gc.collect()
    hint = "Nothing but the storage may hold on to the block."
    same(work.card.bytes_in_use(), 0, hint, what="the card's memory in use")
    trial.call = "tt.empty(10**9, device='card')"
    try:
        tt.empty(10**9, device="card")
    except tt.OutOfMemoryError:
        return
    except MemoryError:
        raise Wrong("raised MemoryError, but programs catch OutOfMemoryError") from None
    raise Wrong("raised no OutOfMemoryError")


def check_as_array(work: ModuleType) -> None:
    backend = _open(work)
    for dtype, twin in [(tt.float32, np.float32), (tt.int64, np.int64)]:
        x, values = tt.empty(3, 4, dtype=dtype, device="card"), tt.arange(12).to(dtype).view(3, 4)
        memory = work.card.array(x.data_ptr(), twin, (12,), (dtype.itemsize,))
        memory[...] = np.arange(12)
        for view, hint in {
            "x": "A tensor's strides count elements, and the card's count bytes.",
            "x.t()": "Use the tensor's own strides.",
            "x[1:, ::2]": "`data_ptr()` includes the offset already.",
            "x[2, 1]": "A tensor may have no dimensions.",
        }.items():
            trial.call = f"as_array({view}), where x is a 3 x 4 tensor of {dtype}"
            found = backend.as_array(eval(view, {"x": x}))
            expect(isinstance(found, np.ndarray), "should return a NumPy array")
            close(tt.tensor(found.copy()), eval(view, {"x": values}), hint)
            expect(np.shares_memory(found, memory), "returned a copy, so a write to it is lost")


def check_copies(work: ModuleType) -> None:
    backend, x = _open(work), tt.randn(3, 4)
    hint = "`array[...] = values` writes to an array; `array = values` only rebinds a name."
    trial.call = "x.to('card'), which calls upload"
    moved = x.to("card")
    close(tt.tensor(backend.as_array(moved).copy()), x, hint, what="the card's memory")
    trial.call = "x.to('card').cpu(), which calls download"
    close(moved.cpu(), x, hint)
    lines = {
        "x.t().contiguous()": hint,
        "x.clone().fill_(3)": "The source may be a Python number.",
        "x.clone().copy_(x[0])": "The source is broadcast.",
        "x.long()": "The source is converted.",
    }
    _agrees(lines, x=x)


def check_map(work: ModuleType) -> None:
    _open(work)
    lines = {
        "x.exp()": "Store the result in the memory of `out`.",
        "x * x[0] + 2": "An operand may be a Python number.",
        "x.t() > 0": "`out` need not have the dtype of the operands.",
        "small + small.short()": "Convert every operand to `dtype` first.",
        "small.exp2()": "Convert every operand to `dtype` first, or NumPy picks float16.",
        "tt.add(small, small, out=small.short())": "Convert to `dtype`, not to that of `out`.",
    }
    _agrees(lines, x=tt.randn(3, 4), small=tt.tensor([20, 100], dtype=tt.int8))
    for name in ("add", "pow", "where", "maximum", "tanh", "lt"):
        _passes_the_kit(f"map {name} ", "float32", "int64")


def check_reduce(work: ModuleType) -> None:
    _open(work)
    lines = {
        "x.sum(1)": "Reduce where `out` has size 1, and keep those dimensions.",
        "x.amax((0, 2))": "There may be several dimensions.",
        "(x > 0).sum()": "Compute in the dtype of `out`, or a wider one.",
        "tenth.expand(400_000, 2).sum(0)": "A float32 total drifts: accumulate in float64.",
    }
    _agrees(lines, x=tt.randn(3, 4, 5), tenth=tt.tensor([0.1, 0.1]))
    _passes_the_kit("reduce", "float32", "int64")


def check_matmul(work: ModuleType) -> None:
    _open(work)
    _agrees({"x[0] @ x[1].t()": "", "x @ x.mT": "There may be a batch."}, x=tt.randn(2, 3, 4))
    _passes_the_kit("matmul", "float32", "int64")


def check_training(work: ModuleType) -> str:
    backend, cpu = _open(work), devices.get_backend("cpu")
    points, arms = spirals()
    model, data = perceptron().to("card"), (points.to("card"), arms.to("card"))
    spies = {name: Spy(getattr(backend, name)) for name in ("map", "reduce", "matmul")}
    vars(backend).update(spies)
    refusal = Wrong("sends a product or a reduction to the cpu; the card must do its own")
    refuse = mock.Mock(side_effect=refusal)
    vars(cpu).update(matmul=refuse, reduce=refuse)
    outcome = train(model, data, 60)
    for name, spy in spies.items():
        expect(spy.calls >= 60, f"your {name} ran only {spy.calls} times in 60 steps")
    counts = ", ".join(f"{spy.calls} {name}" for name, spy in spies.items())
    return f"on your device ({counts}), {outcome}"
