import math
import pickle

import numpy
import pytest
import torch

import tinytensor as tt
from tests.contrib.support import DEVICES, array, check_gradients, close, random
from tests.harness import T, check_kernel
from tinytensor.contrib import fused


def rotate(x, cos, sin, offset=0):
    """In PyTorch, as a complex product."""
    half, rows = x.shape[-1] // 2, slice(offset, offset + x.shape[-2])
    pairs = torch.complex(x[..., :half], x[..., half:])
    first = pairs * torch.complex(cos[..., rows, :half], sin[..., rows, :half])
    second = pairs * torch.complex(cos[..., rows, -half:], sin[..., rows, -half:])
    return torch.cat([first.real, second.imag], -1)


IN_PYTORCH = {
    "silu_mul": lambda gate, up: gate * gate.sigmoid() * up,
    "fused_swiglu": lambda gate, up: gate * gate.sigmoid() * up,
    "silu_and_mul": lambda x: torch.nn.functional.silu(x.chunk(2, -1)[0]) * x.chunk(2, -1)[1],
    "swish": lambda x: x * x.sigmoid(),
    "rotary_embedding": rotate,
    "fused_rope": lambda q, k, *rest: (rotate(q, *rest), rotate(k, *rest)),
    "add_relu": lambda a, b: (a + b).relu(),
    "squared_difference": lambda a, b: (a - b) ** 2,
    "fused_mul_add": lambda a, b, c: a * b + c,
    "sum_squared_error": lambda a, b, dim=None, keep=False: ((a - b) ** 2).sum(dim, keep),
    "sum_abs_error": lambda a, b, dim=None, keep=False: (a - b).abs().sum(dim, keep),
    "conv2d_relu": lambda *args: torch.conv2d(*args).relu(),
    "cot": lambda x: x.cos() / x.sin(),
    "csc": lambda x: 1 / x.sin(),
    "sec": lambda x: 1 / x.cos(),
}
CALLS = [
    ("silu_mul", T(3, 67, 131), T(3, 67, 131)),
    ("silu_mul", T(5, 1, 20), T(7, 1)),
    ("silu_mul", T(), T()),
    ("fused_swiglu", T(2, 9, 4, 5, layout="channels_last"), T(2, 9, 4, 5)),
    ("silu_and_mul", T(3, 67, 2 * 131)),
    ("silu_and_mul", T(3, 2)),
    ("swish", T(9)),
    ("rotary_embedding", T(2, 3, 67, 74), T(80, 37), T(80, 37), 13),
    ("rotary_embedding", T(2, 3, 5, 8), T(2, 1, 5, 8), T(2, 1, 5, 8)),
    ("rotary_embedding", T(5, 2), T(6, 1), T(6, 1), 1),
    ("fused_rope", T(2, 4, 1, 64), T(2, 2, 1, 64), T(9, 32), T(9, 32), 8),
    ("add_relu", T(67, 331), T(67, 331)),
    ("add_relu", T(4, 1), T(5)),
    ("add_relu", T(4), 0.25),
    ("squared_difference", T(67, 331), T(67, 331)),
    ("squared_difference", T(4, 1), T(5)),
    ("squared_difference", T(4), 2),
    ("fused_mul_add", T(4, 1), T(5), T(2, 1, 1)),
    ("fused_mul_add", T(4), 2, 0.5),
    ("sum_squared_error", T(4, 5), T(5)),
    ("sum_squared_error", T(4, 5, 2), T(4, 5, 2), (0, 2), True),
    ("sum_abs_error", T(4, 5), T(4, 5), 1),
    ("conv2d_relu", T(2, 4, 7, 7), T(6, 2, 3, 3), T(6), 2, 1, 1, 2),
    *[(name, T(9, low=0.2, high=1.3)) for name in ("cot", "csc", "sec")],
]


@pytest.mark.kernel
@pytest.mark.parametrize("call", CALLS, ids=lambda call: call[0])
def test_values_and_gradients_match_the_plain_formula(call):
    name, *arguments = call

    def run(library, *args):
        if library is torch:
            return IN_PYTORCH[name](*args)
        moved = [x.to("reference") if isinstance(x, tt.Tensor) else x for x in args]
        ours, composite = (getattr(fused, name)(*given) for given in (args, moved))
        close(*(x[0] if isinstance(x, tuple) else x for x in (ours, composite)), 1e-4)
        return ours

    check_kernel(run, *arguments)


@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        ("silu_mul", [(3, 4), (4,)]),
        ("silu_and_mul", [(3, 8)]),
        ("rotary_embedding", [(2, 3, 4), (5, 2), (5, 2)]),
        ("rotary_embedding", [(2, 3, 4), (3, 4), (3, 4)]),
        ("add_relu", [(3, 4), (4,)]),
        ("squared_difference", [(3, 4), (4,)]),
    ],
)
def test_derivatives_of_both_orders_and_shapes_on_meta(name, shapes):
    function, inputs = getattr(fused, name), [random(*s, seed=n) for n, s in enumerate(shapes)]
    check_gradients(function, *inputs)
    assert function(*(x.to("meta") for x in inputs)).shape == function(*inputs).shape
    assert function(*(x.bfloat16() for x in inputs)).dtype is tt.bfloat16
    assert function(inputs[0][:0].float(), *(x.float() for x in inputs[1:])).numel() == 0


@pytest.mark.kernel
def test_rotation_keeps_the_memory_order_of_transposed_heads_and_sees_only_distances():
    angles = tt.arange(40.0).outer(10000 ** -tt.linspace(0, 1, 16))
    query, key = (random(2, 5, 3, 32, dtype=tt.float32, seed=n).transpose(1, 2) for n in (0, 1))
    early, late = (fused.fused_rope(query, key, angles.cos(), angles.sin(), at) for at in (0, 35))
    assert early[0].stride() == query.stride()
    close(early[0] @ early[1].mT, late[0] @ late[1].mT, 1e-4)


@pytest.mark.kernel
def test_extreme_gates_give_limits():
    gate = tt.tensor([-math.inf, -200, 200, math.nan], requires_grad=True)
    result = fused.silu_mul(gate, tt.ones(4))
    result.sum().backward()
    close(result, [0, 0, 200, math.nan])
    close(gate.grad, [0, 0, 1, math.nan])


def test_errors_of_narrow_integers_do_not_wrap_and_complex_ones_are_magnitudes():
    dark, light = tt.zeros(3, dtype=tt.uint8), tt.full((3,), 200, dtype=tt.uint8)
    assert fused.sum_abs_error(dark, light) == 600
    assert fused.sum_squared_error(dark, light) == 120_000
    assert fused.sum_squared_error(tt.tensor([3j]), tt.tensor([4.0])) == 25
    check_gradients(fused.squared_difference, *random(2, 3, dtype=tt.complex128))


def expected_chances(logits, temperature, top_k, top_p):
    order = numpy.argsort(-logits, kind="stable")[: top_k or None]
    chances = numpy.exp(logits[order] / temperature)
    chances /= chances.sum()
    chances[numpy.cumsum(chances) - chances >= top_p] = 0
    result = numpy.zeros(len(logits))
    result[order] = chances / chances.sum()
    return result


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "options", [(1, 0, 1), (0.5, 4, 1), (2, 0, 0.6), (1, 0, 0.01), (1.5, 5, 0.7), (1, 99, 0.9)]
)
def test_samples_follow_the_truncated_distribution(device, options):
    logits = numpy.array([0.3, 2, -math.inf, 1, 1, 1, -1, 0, 1.5])
    tt.manual_seed(0)
    count = 20_000 if device == "cpu" else 2_000
    drawn = fused.sample(
        tt.tensor(logits, device=device).float().expand(2, count // 2, 9), *options
    )
    assert drawn.shape == (2, count // 2) and drawn.dtype is tt.int64
    found, expected = (
        numpy.bincount(array(drawn).ravel(), None, 9),
        expected_chances(logits, *options),
    )
    assert (abs(found - count * expected) <= 4.5 * numpy.sqrt(count * expected)).all()


def test_sampling_repeats_with_the_seed_and_can_be_greedy():
    logits, draws = random(50, 300), []
    for _ in range(2):
        tt.manual_seed(3)
        draws.append(fused.sample(logits, top_p=0.9))
    assert draws[0].equal(draws[1]) and not draws[0].equal(logits.argmax(1))
    for options in ({"temperature": 0}, {"temperature": 1e-30}, {"top_k": 1}, {"top_p": 0}):
        assert fused.sample(logits.float(), **options).equal(logits.argmax(1))
    assert fused.sample(logits[0]).shape == () and fused.sample(logits[:0], top_p=0.5).shape == (0,)


def test_a_model_can_pickle_an_operator_that_it_holds():
    assert pickle.loads(pickle.dumps(fused.swish)) is fused.swish


ONES = tt.ones(4, 6)


@pytest.mark.parametrize(
    ("name", "arguments", "error", "message"),
    [
        ("silu_mul", (ONES, tt.ones(5)), RuntimeError, "do not broadcast"),
        ("silu_mul", (ONES.long(), ONES), NotImplementedError, "int64"),
        ("silu_and_mul", (tt.ones(5),), RuntimeError, "even"),
        ("rotary_embedding", (tt.ones(4, 5), ONES, ONES), RuntimeError, "even"),
        ("rotary_embedding", (ONES, tt.ones(4, 2), tt.ones(4, 2)), RuntimeError, "one shape"),
        ("rotary_embedding", (ONES, ONES, ONES, 1), IndexError, "do not fit"),
        ("rotary_embedding", (ONES[:1], ONES, ONES, -1), IndexError, "do not fit"),
        ("rotary_embedding", (ONES, ONES[None], ONES[None]), RuntimeError, "broadcast"),
        ("sample", (ONES, -1), ValueError, "temperature"),
        ("sample", (ONES, 1, -1), ValueError, "top_k"),
        ("sample", (ONES, 1, 0, 1.5), ValueError, "top_p"),
        ("sample", (ONES * -math.inf,), RuntimeError, "nothing but -inf"),
        ("sample", (tt.tensor([0, math.nan]),), RuntimeError, "NaN"),
    ],
)
def test_bad_arguments_are_named(name, arguments, error, message):
    with pytest.raises(error, match=f"^{name}: .*{message}"):
        getattr(fused, name)(*arguments)
