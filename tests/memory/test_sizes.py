"""Sizes that overflow 64 bits, tensors past 2^31 elements, and geometry that leaves its storage."""

import pytest

import tinytensor as tt
import tinytensor.nn.functional as F
from tests.harness.limits import SANITIZED

pytestmark = pytest.mark.kernel

PAST = 2**31 + 77


def vast(*shape, dtype=tt.float32):
    return tt.ones((), dtype=dtype).expand(shape)


OVERFLOWS = {
    "count": lambda: tt.empty(2**32, 2**32),
    "count that wraps to 4": lambda: tt.zeros(2**62 + 1, 4),
    "count beside a 0": lambda: tt.empty(0, 2**62, 4),
    "bytes": lambda: tt.empty(2**61, dtype=tt.float64),
    "meta": lambda: tt.empty(2**62, 4, device="meta"),
    "strided": lambda: tt.empty_strided((5,), (2**62,)),
    "expand": lambda: vast(2**32, 2**32),
    "broadcast": lambda: vast(2**32, 1) + vast(2**32),
    "view": lambda: tt.ones(4).view(2**62 + 1, 4),
    "repeat": lambda: tt.ones(4).repeat(2**62 + 1),
    "repeat_interleave": lambda: tt.ones(4).repeat_interleave(tt.tensor([2**62] * 4)),
    "repeat_interleave to 4": lambda: tt.ones(5).repeat_interleave(tt.tensor([2**62] * 4 + [4])),
    "cat": lambda: tt.cat([vast(2**62)] * 4 + [tt.ones(1)]),
    "stack": lambda: tt.stack([vast(2**62)] * 4),
    "split": lambda: tt.ones(2).split([2**63 - 1, 2**63 - 1, 4]),
    "matmul": lambda: vast(2**32, 1) @ vast(1, 2**32),
    "unfold": lambda: vast(2**62).unfold(0, 2**31, 1),
    "pad": lambda: F.pad(tt.ones(4, 4), (2**61, 2**61)),
    "convolution": lambda: F.conv2d(tt.ones(1, 1, 4, 4), tt.ones(1, 1, 1, 1), padding=2**31),
    "interpolate": lambda: F.interpolate(tt.ones(1, 1, 2, 2), size=2**62),
    "interpolate one side": lambda: F.interpolate(tt.ones(2, 4, 2, 2), size=(3, 2**63 - 1)),
    "interpolate a line": lambda: F.interpolate(tt.ones(1, 1, 2), size=2**63 - 100, mode="linear"),
    "one_hot": lambda: F.one_hot(tt.tensor([0, 1, 2, 3]), 2**62),
    "bincount": lambda: tt.tensor([2**63 - 1]).bincount(),
    "combinations": lambda: tt.combinations(tt.ones(80), 40),
    "unbind": lambda: vast(2**61).unbind(),
    "resize_": lambda: tt.ones(1).resize_(2**62),
    "scratch of median": lambda: vast(2**62).median(0),
    "scratch of topk": lambda: vast(2**61, dtype=tt.float64).topk(1),
    "scratch of kthvalue": lambda: vast(2**62).kthvalue(1),
}


@pytest.mark.parametrize("name", OVERFLOWS)
def test_a_size_that_overflows_is_refused(name):
    with pytest.raises((RuntimeError, OverflowError, ValueError, MemoryError)):
        OVERFLOWS[name]()


def test_a_window_far_larger_than_its_input_is_not_staged():
    image = tt.arange(4.0).view(1, 1, 2, 2)
    with pytest.raises(RuntimeError):
        F.max_pool2d(image, (2, 1), (2**62, 1), dilation=(2**61, 1), ceil_mode=True)


def test_nothing_walks_a_vast_shape_that_has_no_elements():
    assert tt.empty(2**62, 0).tril().shape == (2**62, 0)
    assert tt.linalg.svdvals(tt.empty(2**40, 0, 5)).shape == (2**40, 0)
    with pytest.raises(RuntimeError, match=r"size=\(1099511627776, 0\)"):
        tt._pad_packed_sequence(tt.ones(2), tt.empty(2**40, 0), False, 0.0, 4)


@pytest.mark.parametrize(
    ("function", "given", "expected"),
    [
        (lambda x: x.cumprod(1), (2**40, 0), (2**40, 0)),
        (lambda x: x.logcumsumexp(1), (2**40, 0), (2**40, 0)),
        (lambda x: x.unique(dim=1), (2**40, 0), (2**40, 0)),
        (lambda x: tt.cdist(x, x[:, :2], 3), (0, 2**40, 4), (0, 2**40, 2)),
        (lambda x: F.conv_transpose1d(tt.ones(2, 4, 1), x), (4, 0, 2**40), (2, 0, 2**40)),
    ],
)
def test_no_operator_or_gradient_walks_a_vast_empty_shape(function, given, expected):
    input = tt.empty(given, requires_grad=True)
    result = function(input)
    assert result.shape == expected
    assert tt.autograd.grad(result, input, result)[0].shape == given


def test_foreach_pow_leaves_no_vast_power_to_python():
    with pytest.raises(TypeError):
        tt._foreach_pow(3, [2**60])


@pytest.mark.parametrize(
    ("shape", "strides", "offset"),
    [
        ((7,), (1,), 0),
        ((6,), (1,), 1),
        ((), (), 6),
        ((2,), (-1,), 3),
        ((2,), (1,), -1),
        ((5,), (2**62,), 0),  # the last offset wraps to 0
        ((2,), (2**62,), 0),  # and this one does in bytes
        ((1,), (1,), 2**62),
        ((3, 3), (2**62, 2**62), 0),
    ],
)
def test_no_view_reaches_outside_its_storage(shape, strides, offset):
    tensor = tt.arange(6.0)
    with pytest.raises(RuntimeError):
        tensor.as_strided(shape, strides, offset)
    with pytest.raises(RuntimeError):
        tensor.as_strided_(shape, strides, offset)
    with pytest.raises(RuntimeError):  # NumPy's memory cannot grow to fit
        tensor.set_(tt.from_numpy(tensor.numpy()).untyped_storage(), offset, shape, strides)
    assert tensor.tolist() == [0, 1, 2, 3, 4, 5]


def test_an_empty_view_far_from_its_storage_cannot_gain_elements():
    empty = tt.ones(4).as_strided((0, 3), (1, 2**62), 2**62)
    for view in (empty, empty[:, 1], empty[:, 2]):
        assert view.sum() == 0 and 0 <= view.storage_offset() < 2**59
        with pytest.raises(RuntimeError):
            view.resize_(1)
        with pytest.raises(RuntimeError):
            view.as_strided((1,), (1,))


def test_a_slice_of_a_storage_is_clipped_and_keeps_its_bytes_alive():
    storage = tt.arange(8, dtype=tt.uint8).untyped_storage()
    ranges = (6, 2**64), (-(2**64), 3), (9, 12), (5, 2)
    assert [len(storage[start:stop]) for start, stop in ranges] == [2, 3, 0, 0]
    part = storage[4:6]
    del storage
    with pytest.raises(RuntimeError):
        tt.empty(0, dtype=tt.uint8).set_(part, 0, (3,), (1,))
    with pytest.raises(IndexError):
        part[2]
    assert part.tolist() == [4, 5]


def test_views_count_past_32_bits():
    tensor = tt.arange(3).expand(2**33, 3)
    assert (tensor.numel(), len(tensor[2**32 + 1 :])) == (3 * 2**33, 2**32 - 1)
    assert tensor[tt.tensor([2**32 + 5, -1])].tolist() == [[0, 1, 2]] * 2


@pytest.mark.skipif(SANITIZED, reason="that build refuses large blocks")
def test_elements_lie_past_32_bits():
    """Pages that nothing touches cost nothing."""
    tensor = tt.empty(2**32 + 8, dtype=tt.uint8)
    places = tt.tensor([3, 2**31 + 3, 2**32 + 3])
    tensor[places] = tt.tensor([1, 2, 3], dtype=tt.uint8)
    spread = tensor[3 :: 2**31]
    assert spread.tolist() == tensor.gather(0, places).tolist() == [1, 2, 3]
    assert (spread.sum(), spread.argmax(), spread.flip(0).cumsum(0).tolist()) == (6, 2, [3, 5, 6])
    floats = tensor.view(tt.float32)[:: 2**29].copy_(tt.tensor([1.0, 2, 3]))
    assert (floats @ floats, (floats * 2).tolist()) == (14, [2, 4, 6])


@pytest.fixture
def large(request):
    """Zeros, but for a 1 in front of the last 2^31 and a 2 at the very end."""
    if not request.config.option.large:
        pytest.skip("needs --large")
    tensor = tt.zeros(PAST, dtype=tt.uint8)
    tensor[76], tensor[-1] = 1, 2
    return tensor


def test_reductions_count_past_31_bits(large):
    assert (large.sum(), large.max(), large.argmax()) == (3, 2, PAST - 1)
    assert large.nonzero().tolist() == [[76], [PAST - 1]]
    assert vast(PAST).sum(dtype=tt.float64) == PAST


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x + 1,
        lambda x: x == 2,
        lambda x: x.flip(0),
        lambda x: x.roll(5),
        lambda x: tt.cat([x, x[:3]]),
        lambda x: x[77:].view(-1, 32).cumsum(1, dtype=tt.uint8).flatten(),
        lambda x: x[77:].view(-1, 32).t().contiguous().flatten(),
        lambda x: x.masked_fill_(x == 0, 7),
    ],
)
def test_results_reach_past_31_bits(large, function):
    small = tt.cat([large[:1101], large[-1024:]])
    result, expected = function(large), function(small)
    assert result[:20].tolist() == expected[:20].tolist()
    assert result[-20:].tolist() == expected[-20:].tolist()
