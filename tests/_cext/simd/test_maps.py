"""The vector loops of the maps: their accuracy over all of float32 and float64, and their edges."""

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


def whole_double_range():
    patterns = np.arange(0, 2**64 - 2**50, 2**50 + 12345678901, np.uint64).view(np.float64)
    near_one = 1 + np.arange(-500, 500) ** 3 * 2.0**-53
    parts = [
        patterns[np.isfinite(patterns)],
        *(sign * part for part in (near_one, 1.5 ** np.arange(99) * 5e-324) for sign in (1, -1)),
        np.arange(9000) * 70 * math.pi / 2,
        *(np.linspace(-reach, reach, 10_007) for reach in (1, 10, 40, 780)),
        [0.0, -0.0, np.finfo("d").max, np.finfo("d").min, math.inf, -math.inf, math.nan],
    ]
    return torch.from_numpy(np.concatenate(parts))


INPUTS, DOUBLES = whole_range(), whole_double_range()


def gated(gate):
    """x * gate(x), with its limit of 0 at minus infinity."""
    return lambda x: x.clamp(min=-1e3) * gate(x)


def normal_cdf(x):
    return torch.erfc(-x / math.sqrt(2)) / 2


def cubic(x):
    return math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)


def ulps(ours, truth):
    """The error of each finite result. The others have to be the same infinity, or NaN."""
    actual = to_torch(ours).numpy()
    rounded, limits = truth.to(to_torch(ours).dtype).numpy(), np.finfo(actual.dtype)
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(actual[~finite], rounded[~finite])
    unit = 2.0 ** (np.frexp(np.maximum(abs(rounded), limits.tiny))[1] - 1.0 - limits.nmant)
    return np.abs(np.where(finite, actual, 0) - np.where(finite, truth.numpy(), 0)) / unit


ELEMENTARY = """exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh
    acosh atanh sigmoid erf erfc erfinv sqrt rsqrt"""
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


def double_truth(name, x):
    """NumPy's value where it has one: near the ends of the range, PyTorch overflows too soon."""
    with np.errstate(all="ignore"):
        if name == "sigmoid":
            return np.exp(np.minimum(x, 0)) / (1 + np.exp(-abs(x)))
        if name.startswith("erf") or name == "rsqrt":
            return getattr(torch, name)(torch.from_numpy(x)).numpy()
        return getattr(np, name.replace("a", "arc", name[0] == "a"))(x)


@pytest.mark.parametrize("name", ELEMENTARY.split())
def test_float64_within_5_ulp_over_the_whole_range(name):
    truth = torch.from_numpy(double_truth(name, DOUBLES.numpy()))
    errors = ulps(getattr(from_torch(DOUBLES), name)(), truth)
    assert errors.max() <= 5, f"at {DOUBLES[errors.argmax()]}"


@pytest.mark.parametrize("inputs", [INPUTS, DOUBLES], ids=["float32", "float64"])
def test_lgamma_keeps_its_digits_even_near_its_zeros(inputs):
    inputs = inputs[~(inputs < 0)]
    errors = ulps(from_torch(inputs).lgamma(), inputs.double().lgamma())
    assert errors.max() <= 7, f"at {inputs[errors.argmax()]}"


def pairs(inputs):
    """Each awkward value with each, and the others in a random order."""
    limits = torch.finfo(inputs.dtype)
    sizes = [0, 0.5, 1, 2, 3, 2**24 + 2, limits.tiny, limits.tiny / 8, limits.max, math.inf]
    awkward = inputs.new_tensor([*sizes, *(-float(size) for size in sizes), math.nan])
    order = torch.randperm(len(inputs), generator=torch.Generator().manual_seed(0))
    first, second = torch.cartesian_prod(awkward, awkward).T
    return torch.cat([first, inputs]), torch.cat([second, inputs[order]])


@pytest.mark.parametrize("inputs", [INPUTS[::4], DOUBLES], ids=["float32", "float64"])
@pytest.mark.parametrize(
    ("name", "bound"),
    {"atan2": 3, "hypot": 2, "fmod": 0, "remainder": 0.5, "copysign": 0, "pow": 8}.items(),
)
def test_functions_of_two_numbers(name, bound, inputs):
    x, y = pairs(inputs)
    function = getattr(np, {"atan2": "arctan2", "pow": "power"}.get(name, name))
    with np.errstate(all="ignore"):
        truth = torch.from_numpy(function(x.double().numpy(), y.double().numpy()))
    errors = ulps(getattr(tinytensor, name)(from_torch(x), from_torch(y)), truth)
    assert errors.max() <= bound, f"at {x[errors.argmax()]}, {y[errors.argmax()]}"


@pytest.mark.parametrize("inputs", [INPUTS[::4], DOUBLES], ids=["float32", "float64"])
def test_steps_and_parts_of_floats_are_exact(inputs):
    x, y = pairs(inputs)
    ours = from_torch(x)
    np.testing.assert_array_equal(ours.nextafter(from_torch(y)), x.nextafter(y))
    np.testing.assert_array_equal(tinytensor.ldexp(*ours.frexp()), x)
    np.testing.assert_array_equal(ours.frexp().mantissa, x.frexp().mantissa)
    with np.errstate(all="ignore"):
        small = (x / y).abs().numpy() < 2**22
        quotients = np.floor_divide(x.numpy(), y.numpy())
    np.testing.assert_array_equal((ours // from_torch(y)).numpy()[small], quotients[small])


@pytest.mark.parametrize("dtype", [tinytensor.float32, tinytensor.float64])
def test_whole_powers_and_their_logarithms_are_exact(dtype):
    limit = 2 / tinytensor.finfo(dtype).eps
    cases = [(x, n) for x in range(-1000, 1000) for n in range(54) if abs(x) ** n <= limit]
    x, n = tinytensor.tensor(cases, dtype=dtype).T
    assert (x**n).tolist() == [x**n for x, n in cases]
    exponents = list(range(-30, 31))
    powers = tinytensor.tensor([float(f"1e{n}") for n in exponents], dtype=dtype)
    assert powers.log10().tolist() == exponents


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int8, torch.int16, torch.int32])
def test_integer_quotients_and_shifts_at_the_ends_of_the_range(dtype):
    limits = torch.iinfo(dtype)
    values = [limits.min + 1, limits.max, limits.max - 1, *range(-9, 0), *range(1, 40)]
    x, y = torch.cartesian_prod(*[torch.tensor(values).to(dtype)] * 2).T
    for name in ("floor_divide", "remainder", "fmod", "bitwise_left_shift", "bitwise_right_shift"):
        assert getattr(from_torch(x), name)(from_torch(y)).tolist() == getattr(x, name)(y).tolist()


def test_tanh_form_of_gelu_loses_only_what_rounding_its_cubic_costs():
    exact = INPUTS.double()
    result = F.gelu(from_torch(INPUTS), approximate="tanh")
    errors = ulps(result, gated(lambda x: cubic(x).sigmoid())(exact))
    assert (errors <= 4 + 4 * (-cubic(exact)).nan_to_num().clamp(0, 200).numpy()).all()


@pytest.mark.parametrize(
    "name",
    [
        "sin",
        "tanh",
        "erf",
        "expm1",
        "log1p",
        "sqrt",
        "neg",
        "round",
        "asin",
        "atan",
        "sinh",
        "asinh",
        "atanh",
        "erfinv",
    ],
)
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
