"""Makes one call in both libraries, and expects the same result or the same kind of error."""

import torch

import tinytensor
from tests.harness.bridge import bytes_of, tensors_in, translate
from tests.harness.compare import aliasing, assert_same, assert_same_strides, noting

REFUSALS = (RuntimeError, TypeError, ValueError, IndexError, OverflowError, AssertionError)


def run(lib, row, function, arguments):
    if row.random:
        (torch.default_generator if lib is torch else lib).manual_seed(7)
    args, kwargs = arguments
    return function(lib, *args, **kwargs)


def lacks_kernel(error):
    """PyTorch has no loop for some dtypes. We may have one."""
    return "not implemented for" in str(error)


def check_refusal(row, function, arguments, error):
    """We raise PyTorch's type of error, and have written nothing."""
    inputs = tensors_in(arguments)
    before = [bytes_of(input) for input in inputs]
    shapes = [input.shape for input in inputs]
    expected = RuntimeError if lacks_kernel(error) else type(error)
    try:
        run(tinytensor, row, function, arguments)
    except expected:
        assert shapes == [input.shape for input in inputs], "a refused call resized an input"
        after = [bytes_of(input) for input in inputs]
        assert before == after, "a refused call changed an input"
    except Exception as ours:
        raise AssertionError(f"raised {ours!r}, where PyTorch raises {error!r}") from ours
    else:
        assert lacks_kernel(error), f"raised nothing, where PyTorch raises {error!r}"


def check_call(row, sample, dtype, layout=None, *, device="cpu", function=None, ignored=()):
    """Returns PyTorch's error, or None. If it is of an `ignored` type, we need not raise it."""
    function = function or row.function
    with noting(row.name, sample, dtype, layout or "contiguous", device):
        their_arguments = sample.build(dtype, layout)
        arguments = translate(their_arguments, device)
        try:
            theirs = run(torch, row, function, their_arguments)
        except REFUSALS as error:
            if device == "cpu" and not isinstance(error, ignored):
                check_refusal(row, function, translate(sample.build(dtype, layout)), error)
            return error

        if device != "cpu" and not sample.specs:
            arguments[1]["device"] = device
        ours = run(tinytensor, row, function, arguments)
        assert_same(ours, theirs, row.tolerance, values=row.values)
        for result in tensors_in(ours):
            assert result.device.type == device, f"a result is on {result.device}"
        if "strides" not in row.skip and layout != "expanded":
            assert_same_strides(ours, theirs)
        if "aliasing" not in row.skip:
            found, expected = aliasing(ours, arguments), aliasing(theirs, their_arguments)
            assert found == expected, f"got {found}, expected {expected}"
        with noting("the inputs afterwards"):
            inputs = tensors_in(arguments), tensors_in(their_arguments)
            assert_same(*inputs, row.tolerance, values=row.values)
    return None
