"""Tests an installed tinytensor with nothing but its own dependencies: no PyTorch and no pytest.

The `reference` back end is the oracle. This is for wheels, and for machines that PyTorch lacks.
"""

from __future__ import annotations

import copy
import importlib
import io
import pickle
import pkgutil
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tinytensor as tt
from tinytensor import nn
from tinytensor.ao import quantization
from tinytensor.contrib import fused, lowbit, vision
from tinytensor.nn import functional as F

EXTRAS = "Cython PIL cupy google jupytext matplotlib mpi4py onnx scipy tensorboard".split()  # noqa: SIM905

PROGRAM = """
import multiprocessing
import torch
from torch.utils.data import DataLoader, TensorDataset

if __name__ == "__main__":
    rows = TensorDataset(torch.arange(40_000.0).view(8, -1))
    for method in multiprocessing.get_all_start_methods():
        loader = DataLoader(rows, 2, num_workers=2, multiprocessing_context=method)
        assert torch.equal(torch.cat([batch for batch, in loader]), rows.tensors[0]), method
    assert torch.nn.__name__ == "tinytensor.nn"
"""


def python(*words: str) -> str:
    with tempfile.TemporaryDirectory() as folder:  # in a clone, `-m` would find the sources
        Path(folder, "program.py").write_text(PROGRAM, encoding="utf-8")
        command = [sys.executable, "-m", *words]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=3000)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def every_module_imports() -> None:
    for module in pkgutil.walk_packages(tt.__path__, "tinytensor."):
        try:
            importlib.import_module(module.name)
        except ImportError as error:
            if not any(extra in str(error) for extra in EXTRAS):
                raise


def primitives_match_the_reference() -> None:
    print(python("tinytensor.testing.backend", "cpu"), end="")


def fused_kernels_match_their_composites() -> None:
    """The sizes are odd, and large enough for whole register tiles."""
    images, rows, square = (3, 35, 11, 13), (3, 21, 36), (2, 19, 19)
    cases: list[tuple[Any, tuple[int, ...]]] = [
        (nn.Conv2d(35, 67, 3, padding=1), images),
        (nn.Conv2d(35, 9, 5, stride=2), images),
        (nn.Conv2d(35, 35, 3, groups=35), images),
        (nn.ConvTranspose2d(35, 6, 2, stride=2), images),
        (nn.BatchNorm2d(35), images),
        (nn.GroupNorm(5, 35), images),
        (nn.MaxPool2d(3, 2), images),
        (nn.AvgPool2d(2), images),
        (nn.ReflectionPad2d(2), images),
        (nn.Upsample(scale_factor=1.5, mode="bilinear"), images),
        (nn.LSTM(36, 19), rows),
        (nn.GRU(36, 19), rows),
        (nn.TransformerEncoderLayer(36, 2, 70, 0.0, "gelu", batch_first=True), rows),
        (nn.LogSoftmax(1), rows),
        (lambda x: F.cross_entropy(x, x.argmin(1)), rows),
        (lambda x: F.grid_sample(x, x[:, :9, :, :2] / 2, align_corners=True), images),
        (lambda x: tt.cdist(x, x[:, :5] + 1, 3), rows),
        (lambda x: tt.view_as_real(tt.fft.rfft2(x)), rows),
        (lambda x: tt.linalg.inv(x @ x.mT + 9 * tt.eye(19, device=x.device)), square),
        (lambda x: tt.sparse.mm(x[0].relu().to_sparse_csr(), x[1].T), rows),
        (lambda x: tt.sparse.mm(x[0].relu().to_sparse(), x[1, :1].T), rows),
        (lambda x: fused.rotary_embedding(fused.silu_mul(x, x), *x[:2].detach()), rows),
        (lowbit.quantize_weights(nn.Sequential(nn.Linear(36, 67))), rows),
        (lowbit.quantize_weights(nn.Sequential(nn.Linear(70, 67)), bits=4), (3, 70)),
    ]
    for layer, shape in cases:
        values, results = tt.randn(shape), []
        for device in ("cpu", "reference"):
            placed, leaves = copy.deepcopy(layer), [values.detach().to(device).requires_grad_()]
            if isinstance(placed, nn.Module):
                leaves += placed.to(device).parameters()
            output = placed(leaves[0])
            output = output[0] if isinstance(output, tuple) else output
            grads = tt.autograd.grad(output.sin().sum(), leaves)
            results.append([tensor.detach().cpu() for tensor in (output, *grads)])
        for found, expected in zip(*results, strict=True):
            error, size = (found - expected).abs().max().item(), expected.abs().max().item()
            assert error <= 1e-4 * max(size, 1), f"{layer}: off by {error} in {size}"


def integer_kernels_are_right() -> None:
    left, right = (tt.randint(-128, 128, size, dtype=tt.int8) for size in ((37, 131), (131, 67)))
    product = tt._int_mm(left, right)  # type: ignore[attr-defined]
    assert tt.equal(product.long(), left.long() @ right.long())

    layers = nn.Conv2d(5, 19, 3), nn.Conv2d(19, 19, 3, groups=19), nn.Linear(7, 35)
    model: Any = nn.Sequential(quantization.QuantStub(), *layers, quantization.DeQuantStub())
    model.qconfig, images = quantization.get_default_qconfig(), tt.randn(3, 5, 13, 11)
    observed = quantization.prepare(model.eval())
    expected = observed(images)
    error = (quantization.convert(observed)(images) - expected).norm() / expected.norm()
    assert error < 0.1, f"a quantized model is off by {error:.0%}"

    corners, scores = tt.rand(200, 2) * 9, tt.rand(200)
    boxes = tt.cat([corners, corners + 2], 1)
    kept = vision.nms(boxes.to("reference"), scores.to("reference"), 0.4)
    assert vision.nms(boxes, scores, 0.4).tolist() == kept.tolist()


def models_survive_saving_and_pickling() -> None:
    model, rows = nn.Sequential(nn.Linear(700, 3), nn.ReLU()), tt.randn(5, 700)
    tt.save(model, whole := io.BytesIO())
    twins = [tt.load(io.BytesIO(whole.getvalue()), weights_only=False)]
    for twin in (*twins, pickle.loads(pickle.dumps(model))):
        assert tt.equal(twin(rows), model(rows))
    with tempfile.TemporaryDirectory() as folder:
        tt.save(model.state_dict(), path := Path(folder, "weights.pt"))
        for mmap in (False, True):
            tt.testing.assert_close(tt.load(path, mmap=mmap), model.state_dict(), rtol=0, atol=0)


def a_pytorch_program_runs_with_loader_workers() -> None:
    python("tinytensor", "run", "program.py")


def the_demo_learns() -> None:
    loss = float(python("tinytensor", "demo", "--steps", "20").split()[-1])
    assert loss < 3.6, f"a guess would lose about 4.6, and the model loses {loss}"


CHECKS: list[Callable[[], None]] = [
    every_module_imports,
    primitives_match_the_reference,
    fused_kernels_match_their_composites,
    integer_kernels_are_right,
    models_survive_saving_and_pickling,
    a_pytorch_program_runs_with_loader_workers,
    the_demo_learns,
]


def main() -> None:
    print(python("tinytensor", "info"))
    failed = False
    for check in CHECKS:
        tt.manual_seed(0)
        began, outcome = time.perf_counter(), "passed"
        try:
            check()
        except Exception:
            traceback.print_exc()
            failed, outcome = True, "FAILED"
        title = check.__name__.replace("_", " ")
        print(f"{outcome}: {title} ({time.perf_counter() - began:.1f} s)", flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
