import math

import pytest
import torch

import tinytensor
from tests.harness import Index, Mask, T, assert_same, check_kernel, from_torch

pytestmark = pytest.mark.kernel
F = tinytensor.nn.functional
INF, NAN = math.inf, math.nan


@pytest.mark.parametrize("shape", [(1, 1), (900, 10), (67, 1031), (3, 20011)])
@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_softmax(name, shape):
    check_kernel(name, T(*shape), dim=-1)


@pytest.mark.parametrize(("rows", "classes"), [(900, 10), (67, 1031)])
def test_cross_entropy(rows, classes):
    logits, target = T(rows, classes), Index(rows, high=10)
    check_kernel("nn.functional.cross_entropy", logits, target, ignore_index=3, reduction="none")


@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_softmax_of_extreme_rows(name):
    rows = [[0, -INF, 1], [-INF] * 3, [INF, 0, 1], [0, NAN, 1], [2.0**24, 2.0**24 + 2, -3e38]]
    theirs = torch.tensor(rows)
    assert_same(getattr(from_torch(theirs), name)(1), getattr(theirs, name)(1))


@pytest.mark.parametrize("shape", [(700, 5), (3, 45, 131), (3, 9001)])
@pytest.mark.parametrize("affine", [False, True])
def test_layer_norm(shape, affine):
    weights = [T(shape[-1]), T(shape[-1])] if affine else []
    check_kernel("nn.functional.layer_norm", T(*shape, low=5, high=9), shape[-1:], *weights)


def laid_out(tensor, channels_last):
    return tensor.movedim(1, -1).contiguous().movedim(-1, 1) if channels_last else tensor


@pytest.mark.parametrize("shape", [(40, 37, 2, 3), (5, 7, 33, 35), (1, 2, 20011), (1500, 37)])
@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("channels_last", [False, True])
def test_batch_norm(shape, training, channels_last):
    def normalize(lib, input, *args):
        return lib.nn.functional.batch_norm(laid_out(input, channels_last), *args, training)

    given = T(shape[1], low=0.5, high=2, grad=False)
    running = [None, None] if training else [given, given]
    check_kernel(normalize, T(*shape, low=5, high=9), *running, T(shape[1]), T(shape[1]))


@pytest.mark.parametrize(
    ("shape", "groups"), [((5, 12, 33, 35), 3), ((300, 8), 2), ((1, 3, 9001), 1)]
)
def test_group_norm(shape, groups):
    check_kernel("nn.functional.group_norm", T(*shape), groups, T(shape[1]), T(shape[1]))
    check_kernel("nn.functional.group_norm", T(*shape), groups)


def test_layer_norm_with_only_one_of_its_parameters():
    check_kernel("nn.functional.layer_norm", T(70, 37), (37,), T(37))
    check_kernel("nn.functional.layer_norm", T(70, 37), (37,), None, T(37))


@pytest.mark.parametrize("size", [(5, 5), (1, 2), (50, 19), (35, 90), (7,)])
def test_adaptive_average_pool(size):
    input = T(3, 11, *(35, 37)[-len(size) :])
    check_kernel(f"nn.functional.adaptive_avg_pool{len(size)}d", input, size)


@pytest.mark.parametrize("kernel", [2, 3, (5, 7), (35, 42)])
def test_average_pool(kernel):
    check_kernel("nn.functional.avg_pool2d", T(3, 11, 35, 42), kernel)


@pytest.mark.parametrize("shape", [(8, 3, 15, 15), (20_000, 3, 1, 1)])
def test_a_constant_channel_normalises_to_zero(shape):
    levels = tinytensor.tensor([0.3, -1234.567, 98765.43])
    mean, variance = tinytensor.zeros(3), tinytensor.ones(3)
    input = levels.view(3, 1, 1).expand(shape).contiguous()
    assert F.batch_norm(input, mean, variance, training=True, momentum=1.0).abs().max() == 0
    assert mean.tolist() == levels.tolist() and variance.tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("kernel", "stride", "padding", "dilation"),
    [(2, 2, 0, 1), (3, 2, 1, 1), (3, 1, 1, 1), ((2, 5), (1, 3), (1, 2), 2)],
)
@pytest.mark.parametrize("channels_last", [False, True])
def test_max_pool(kernel, stride, padding, dilation, channels_last):
    def pool(lib, input):
        input = laid_out(input, channels_last)
        return lib.nn.functional.max_pool2d(input, kernel, stride, padding, dilation, True, True)

    check_kernel(pool, T(2, 19, 21, 71, distinct=True))


@pytest.mark.parametrize("device", ["cpu", "reference"])
@pytest.mark.parametrize("channels_last", [False, True])
def test_max_pool_of_nan_and_minus_infinity(device, channels_last):
    plane = torch.tensor([[1, NAN, -INF, -INF, -INF], [4, 3, -INF, -INF, -INF]])
    theirs = laid_out(plane.repeat(1, 2, 1, 1), channels_last)
    for padding in (0, 1):
        ours = F.max_pool2d(from_torch(theirs).to(device), 2, 2, padding, return_indices=True)
        expected = torch.nn.functional.max_pool2d(theirs, 2, 2, padding, return_indices=True)
        assert_same(ours[0], expected[0])
        assert_same(ours[1], expected[1])


@pytest.mark.parametrize(
    ("queries", "keys", "width", "value_width"),
    [(5, 3, 7, 7), (64, 64, 32, 32), (150, 170, 70, 70), (170, 75, 16, 90)],
)
@pytest.mark.parametrize("mask", ["none", "causal", "bool", "by key"])
def test_attention(queries, keys, width, value_width, mask):
    def attend(lib, query, key, value, *masks):
        heads = (tensor.transpose(1, 2) for tensor in (query, key, value))
        attention = lib.nn.functional.scaled_dot_product_attention
        return attention(*heads, *masks, is_causal=mask == "causal")

    masks = {"bool": [Mask(queries, keys)], "by key": [T(2, 1, 1, keys, grad=False)]}.get(mask, [])
    query, key = T(2, queries, 2, width), T(2, keys, 2, width)
    check_kernel(attend, query, key, T(2, keys, 2, value_width), *masks)


@pytest.mark.parametrize("device", ["cpu", "reference"])
def test_a_query_that_sees_no_key_gives_zeros_and_finite_gradients(device):
    inputs = [tinytensor.randn(1, 1, 6, 4, device=device, requires_grad=True) for _ in range(3)]
    mask = tinytensor.ones(6, 6, dtype=tinytensor.bool, device=device).tril(-1)
    output = F.scaled_dot_product_attention(*inputs, mask)
    assert output[0, 0, 0].tolist() == [0] * 4
    assert all(grad.isfinite().all() for grad in tinytensor.autograd.grad(output.sum(), inputs))


@pytest.mark.parametrize(("kind", "gates"), [("lstm", 4), ("gru", 3)])
@pytest.mark.parametrize(("steps", "batch", "units"), [(1, 1, 1), (9, 17, 37), (5, 4, 80)])
def test_recurrent_layers(kind, gates, steps, batch, units):
    def run(lib, input, hidden, cell, *weights):
        state = (hidden, cell) if kind == "lstm" else hidden + cell
        return getattr(lib, kind)(input, state, weights, True, 1, 0.0, True, False, False)

    shapes = [(gates * units, 11), (gates * units, units), (gates * units,), (gates * units,)]
    weights = [T(*shape, low=-0.3, high=0.3) for shape in shapes]
    check_kernel(run, T(steps, batch, 11), T(1, batch, units), T(1, batch, units), *weights)
