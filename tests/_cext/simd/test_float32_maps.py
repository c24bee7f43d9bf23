"""The vector loops of the maps: their accuracy over all of float32, and their edges."""

import math

import numpy as np
import pytest
import torch

import tinytensor
from tests.harness import Mask, T, check_kernel, from_torch, to_torch

pytestmark = pytest.mark.kernel

F = tinytensor.nn.functional


def whole_range():
    """Every exponent of both signs, the stretch where functions bend, and the awkward values."""
    patterns = np.arange(0, 2**32, 32749).astype(np.uint32).view(np.float32)
    denormals = np.arange(1, 2**23, 9973).astype(np.uint32).view(np.float32)
    near_one = 1 + np.arange(-500, 500) * 2.0**-24
    zeros_of_sine = np.arange(9000) * math.pi / 2
    parts = [
        patterns[np.isfinite(patterns)],
        *(sign * part for part in (denormals, near_one, zeros_of_sine) for sign in (1, -1)),
        np.linspace(-16, 16, 100_003),
        np.linspace(-110, 110, 20_003),
        [0.0, -0.0, np.finfo("f").max, np.finfo("f").min, math.inf, -math.inf, math.nan],
    ]
    return torch.from_numpy(np.concatenate(parts, dtype=np.float32))


INPUTS = whole_range()


def gated(gate):
    """x * gate(x), with its limit of 0 at minus infinity."""
    return lambda x: x.clamp(min=-1e3) * gate(x)


def normal_cdf(x):
    return torch.erfc(-x / math.sqrt(2)) / 2


def cubic(x):
    return math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)


def ulps(ours, truth):
    """The error of each finite result. The others have to be the same infinity, or NaN."""
    actual, rounded = to_torch(ours).numpy(), truth.float().numpy()
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(actual[~finite], rounded[~finite])
    unit = 2.0 ** np.maximum(np.frexp(rounded)[1] - 24, -149)
    unit[rounded == 0] = 2.0**-149
    return np.abs(np.where(finite, actual, 0) - np.where(finite, truth.numpy(), 0)) / unit


ELEMENTARY = "exp exp2 expm1 log log2 log1p tanh sigmoid erf sin cos tan sqrt rsqrt"
TRUTHS = {
    **{getattr(tinytensor, name): getattr(torch, name) for name in ELEMENTARY.split()},
    F.logsigmoid: torch.nn.functional.logsigmoid,
    F.gelu: gated(normal_cdf),
    F.silu: gated(torch.sigmoid),
}


@pytest.mark.parametrize("function", TRUTHS, ids=lambda function: function.name)
def test_within_4_ulp_over_the_whole_range(function):
    errors = ulps(function(from_torch(INPUTS)), TRUTHS[function](INPUTS.double()))
    assert errors.max() <= 4, f"at {INPUTS[errors.argmax()]}"


def test_tanh_form_of_gelu_loses_only_what_rounding_its_cubic_costs():
    exact = INPUTS.double()
    result = F.gelu(from_torch(INPUTS), approximate="tanh")
    errors = ulps(result, gated(lambda x: cubic(x).sigmoid())(exact))
    assert (errors <= 4 + 4 * (-cubic(exact)).nan_to_num().clamp(0, 200).numpy()).all()


@pytest.mark.parametrize("name", ["sin", "tanh", "erf", "expm1", "log1p", "sqrt", "neg", "round"])
def test_zero_keeps_its_sign(name):
    zeros = torch.tensor([0.0, -0.0])
    result = to_torch(getattr(from_torch(zeros), name)())
    assert result.tolist() == [0, 0]
    assert result.signbit().equal(getattr(zeros, name)().signbit())


def test_powers_of_two_are_exact_in_base_two():
    exponents = list(range(-149, 128))
    powers = tinytensor.tensor(exponents).exp2()
    assert powers.tolist() == [2.0**exponent for exponent in exponents]
    assert powers.log2().tolist() == exponents


@pytest.mark.parametrize("name", ["bool", "float16", "bfloat16"])
def test_wide_casts_give_the_values_of_pytorch(name):
    ours, theirs = from_torch(INPUTS).to(getattr(tinytensor, name)), INPUTS.to(getattr(torch, name))
    for result, expected in ((ours, theirs), (ours.float(), theirs.float())):
        torch.testing.assert_close(to_torch(result), expected, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("length", [*range(1, 19), 31, 32, 33])
def test_the_last_partial_vector_stays_inside_its_tensor(length):
    numbers, flags = tinytensor.full((40,), 4.0), tinytensor.zeros(40, dtype=tinytensor.bool)
    numbers[:length].sqrt_()
    tinytensor.gt(numbers[:length], 0, out=flags[:length])
    assert numbers.tolist() == [2] * length + [4] * (40 - length)
    assert flags.tolist() == [True] * length + [False] * (40 - length)


SHAPE = (131, 1031)  # rows longer than a stage, and enough work for several threads
X, ROW, WIDE = T(*SHAPE), T(SHAPE[1]), T(*SHAPE, low=-8, high=8)
POSITIVE = T(*SHAPE, low=0.5, high=4)
CASES = {
    **dict.fromkeys(("add", "sub", "mul", "maximum", "minimum"), (X, ROW)),
    **dict.fromkeys(("eq", "ne", "lt", "le", "gt", "ge"), (X, ROW)),
    **dict.fromkeys(("neg", "abs", "sign", "floor", "ceil", "trunc", "round"), (WIDE,)),
    **dict.fromkeys(("exp", "expm1", "sigmoid", "tanh", "sin", "cos", "erf"), (WIDE,)),
    **dict.fromkeys(("sqrt", "rsqrt", "log", "log2", "log1p"), (POSITIVE,)),
    **dict.fromkeys(("exp2", "tan"), (T(*SHAPE, low=-1, high=1),)),
    **{
        f"nn.functional.{name}": (WIDE,)
        for name in ["relu", "relu6", "leaky_relu", "elu", "softplus", "hardswish", "silu", "gelu"]
    },
    "div": (X, POSITIVE),
    "pow": (POSITIVE, ROW),
    "addcmul": (X, ROW, WIDE),
    "addcdiv": (X, ROW, POSITIVE),
    "lerp": (X, WIDE, ROW),
    "clamp": (X, -0.5, 1),
    "where": (Mask(*SHAPE), X, ROW),
}


@pytest.mark.parametrize("name", CASES)
def test_values_and_gradients_across_stages_and_threads(name):
    check_kernel(name, *CASES[name])


def test_maps_that_an_argument_selects():
    check_kernel("add", X, ROW, alpha=0.3)
    check_kernel("nn.functional.gelu", WIDE, approximate="tanh")
