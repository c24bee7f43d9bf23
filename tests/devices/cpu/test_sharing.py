"""Work that is shared among more threads than there are cores, and taken by whoever is free."""

import pytest

import tinytensor
from tests.harness import threads

pytestmark = pytest.mark.kernel
F = tinytensor.nn.functional

CASES = {
    "matmul": (tinytensor.matmul, (301, 270), (270, 333)),
    "one row": (F.linear, (1, 900), (2000, 900)),
    "one image": (lambda x, w: F.conv2d(x, w, stride=2), (1, 24, 61, 59), (70, 24, 3, 3)),
    "winograd": (lambda x, w: F.conv2d(x, w, padding=1), (3, 70, 41, 43), (70, 70, 3, 3)),
    "attention": (
        lambda q: F.scaled_dot_product_attention(q, q, q, is_causal=True),
        (1, 3, 300, 24),
    ),
}


def result_and_gradients(function, inputs, count):
    with threads(count):
        result = function(*inputs)
        return [result, *tinytensor.autograd.grad(result, inputs, result.detach())]


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("count", [5, 64])
def test_many_threads_agree_with_one_and_repeat_their_own_bits(case, count):
    function, *shapes = CASES[case]
    tinytensor.manual_seed(0)
    inputs = [tinytensor.randn(shape, requires_grad=True) for shape in shapes]
    runs = [result_and_gradients(function, inputs, each) for each in (1, count, count)]
    for alone, first, second in zip(*runs, strict=True):
        assert first.equal(second)
        assert (first - alone).abs().max() <= 1e-5 * alone.abs().max()
