"""Checks a float32 kernel and all of its gradients, on several numbers of threads."""

import contextlib
import warnings

import torch

import tinytensor
from tests.harness.bridge import map_leaves, tensors_in, to_torch, translate
from tests.harness.compare import assert_close, noting
from tests.harness.gradients import differentiable, directions, gradients, leaves_of
from tests.harness.rows import caller, full_name
from tests.harness.samples import call


@contextlib.contextmanager
def threads(count):
    """Run a block on `count` threads, or on one in a build without OpenMP."""
    before = tinytensor.get_num_threads()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*without OpenMP")
        tinytensor.set_num_threads(count)
    try:
        yield
    finally:
        tinytensor.set_num_threads(before)


def _widen(value):
    is_single = isinstance(value, torch.Tensor) and value.dtype == torch.float32
    return value.double() if is_single else value


def _assert_accurate(ours, truth, tolerance):
    """Rounding errors grow with the terms of a sum, so the largest value sets the scale."""
    if ours is None or truth is None:
        assert truth is None or not truth.any(), "is missing"
        assert ours is None or not to_torch(ours).any(), "should be zero"
        return
    actual, truth = to_torch(ours), truth.detach()
    assert actual.shape == truth.shape, f"got {actual.shape}, expected {truth.shape}"
    assert actual.dtype == (torch.float32 if truth.is_floating_point() else truth.dtype)
    bound = 1e-5 * tolerance if truth.is_floating_point() else 0
    largest = truth.double().nan_to_num(0, 0, 0).abs().max().item() if truth.numel() else 0
    assert_close(actual.double(), truth.double(), bound, bound * max(largest, 0.01))


def check_kernel(function, *args, tolerance=1, grad=True, **kwargs):
    """Compare float32 on 1, 2 and 3 threads with PyTorch's float64 on the same inputs.

    `function` and the arguments are as in a row of the table. Mark the test as `kernel`.
    """
    function = caller(full_name(function)) if isinstance(function, str) else function
    sample = call(*args, **kwargs)
    single = sample.build(torch.float32)
    places = differentiable(sample, single) if grad else []

    double = map_leaves(_widen, sample.build(torch.float32))
    leaves = leaves_of(double, places)
    truths = tensors_in(function(torch, *double[0], **double[1]))
    live = [place for place, truth in enumerate(truths) if truth.requires_grad]
    seeds = [seed.float() for seed in directions([truths[place] for place in live], 1)]
    true_grads = gradients(torch, [truths[n] for n in live], leaves, map_leaves(_widen, seeds))

    for count in (1, 2, 3):
        with threads(count), noting(sample, "on", count, "threads"):
            arguments = translate(single)
            leaves = leaves_of(arguments, places)
            results = tensors_in(function(tinytensor, *arguments[0], **arguments[1]))
            grads = gradients(tinytensor, [results[n] for n in live], leaves, translate(seeds))
            for role, found, expected in (
                ("result", results, truths),
                ("gradient", grads, true_grads),
                ("afterwards, input", tensors_in(arguments), tensors_in(double)),
            ):
                for place, (one, truth) in enumerate(zip(found, expected, strict=True)):
                    with noting(role, place):
                        _assert_accurate(one, truth, tolerance)
