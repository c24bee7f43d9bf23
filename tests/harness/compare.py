"""What it means for a result of ours to equal PyTorch's."""

import contextlib

import torch

import tinytensor
from tests.harness.bridge import name_of, tensors_in, to_torch

# Relative and absolute alike, for values near 1. Other dtypes must match exactly.
TOLERANCES = {
    torch.float16: 4e-3,
    torch.bfloat16: 3e-2,
    torch.float32: 1e-5,
    torch.complex64: 2e-5,
    torch.float64: 1e-10,
    torch.complex128: 1e-10,
}


@contextlib.contextmanager
def noting(*context):
    """Say which case failed. One test runs many, since pytest's own cost per test is high."""
    try:
        yield
    except Exception as error:
        raise AssertionError(f"{' '.join(map(str, context))}: {error}") from error


def assert_close(actual, expected, relative, absolute):
    if not torch.allclose(actual, expected, relative, absolute, equal_nan=True):
        torch.testing.assert_close(actual, expected, rtol=relative, atol=absolute, equal_nan=True)


def assert_same(ours, theirs, tolerance=1, *, values=True):
    """Compare tensors, numbers or nested sequences. `tolerance` scales the dtype's usual one."""
    if isinstance(theirs, torch.Tensor):
        assert isinstance(ours, tinytensor.Tensor), f"got {type(ours)}, expected a tensor"
        form, expected = ((tuple(x.shape), name_of(x.dtype)) for x in (ours, theirs))
        assert form == expected, f"got {form}, expected {expected}"
        if values and ours.device.type != "meta":
            bound = tolerance * TOLERANCES.get(theirs.dtype, 0)
            if bound or not torch.equal(to_torch(ours), theirs):
                assert_close(to_torch(ours), theirs.detach().resolve_conj(), bound, bound)
    elif isinstance(theirs, (tuple, list)):
        kind = list if isinstance(theirs, list) else tuple
        assert isinstance(ours, kind), f"got {type(ours)}, expected a {kind.__name__}"
        assert len(ours) == len(theirs), f"got {len(ours)} results, expected {len(theirs)}"
        for place, field in enumerate(getattr(theirs, "__match_args__", ())):
            assert getattr(ours, field) is ours[place]
        for one, other in zip(ours, theirs, strict=True):
            assert_same(one, other, tolerance, values=values)
    elif values:
        assert repr(ours) == repr(theirs), f"got {ours!r}, expected {theirs!r}"


def _strides(tensor):
    """The strides that matter: those of sizes 0 and 1 lead nowhere."""
    pairs = zip(tensor.shape, tensor.stride(), strict=True)
    return [stride if size > 1 else None for size, stride in pairs] if tensor.numel() else []


def assert_same_strides(ours, theirs):
    for one, other in zip(tensors_in(ours), tensors_in(theirs), strict=True):
        assert _strides(one) == _strides(other), (
            f"shape {tuple(one.shape)} has strides {one.stride()}, expected {other.stride()}"
        )


def aliasing(results, inputs):
    """In words, which results are inputs and which share their memory."""
    found = []
    for place, result in enumerate(tensors_in(results)):
        for source, input in enumerate(tensors_in(inputs)):
            if result is input:
                found.append(f"result {place} is input {source}")
            elif result.numel() and result.untyped_storage() is input.untyped_storage():
                found.append(f"result {place} views input {source} at {result.storage_offset()}")
    return found
