"""Runs one piece of code on both libraries, and compares quantized results."""

import io

import pytest
import torch

import tinytensor as tt
from tests.harness import assert_same, from_torch, to_torch

# PyTorch announces the end of its eager-mode quantization, and of `reduce_range`.
quiet = pytest.mark.filterwarnings("ignore")


def carried(value, source, target, **options):
    """`value`, saved by one library and loaded by the other."""
    file = io.BytesIO()
    source.save(value, file)
    return target.load(io.BytesIO(file.getvalue()), **options)


def random(lib, *shape, seed=0):
    values = torch.randn(shape, generator=torch.Generator().manual_seed(seed))
    return values if lib is torch else from_torch(values)


def quantized(lib, *shape, dtype="quint8", scale=0.03, seed=0):
    zero_point = 120 if dtype == "quint8" else -3
    values = random(lib, *shape, seed=seed)
    return lib.quantize_per_tensor(values, scale, zero_point, getattr(lib, dtype))


def grid_of(tensor):
    if "tensor" in str(tensor.qscheme()):
        return [tensor.q_scale(), tensor.q_zero_point()]
    lists = tensor.q_per_channel_scales().tolist(), tensor.q_per_channel_zero_points().tolist()
    return [tensor.q_per_channel_axis(), *lists[0], *lists[1]]


def assert_alike(ours, theirs, steps=0):
    """Quantized tensors have the same grid, and codes that are at most `steps` apart."""
    if isinstance(theirs, (tuple, list)):
        for pair in zip(ours, theirs, strict=True):
            assert_alike(*pair, steps)
    elif getattr(theirs, "is_quantized", False):
        for fact in (lambda t: t.dtype, lambda t: t.qscheme(), lambda t: t.shape):
            assert str(fact(ours)) == str(fact(theirs))
        assert grid_of(ours) == pytest.approx(grid_of(theirs), rel=1e-5)
        gaps = to_torch(ours.int_repr()).long() - theirs.int_repr().long()
        assert gaps.abs().le(steps).all(), f"{gaps.count_nonzero()} differ, by {gaps.abs().max()}"
    else:
        assert_same(ours, theirs)


def assert_agree(run, steps=0):
    assert_alike(run(tt), run(torch), steps)


def twins(build):
    """`build(lib)` for tinytensor and for PyTorch, with the same weights and statistics."""
    torch.manual_seed(0)
    ours, theirs = build(tt), build(torch)
    for layer in theirs.modules():
        if getattr(layer, "running_var", None) is not None:
            layer.running_var.uniform_(0.5, 2), layer.running_mean.normal_(std=0.2)
    ours.load_state_dict(carried(theirs.state_dict(), torch, tt))
    return ours, theirs
