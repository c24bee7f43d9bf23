"""Long sums, extreme magnitudes, NaN, masks, and numbers that a dtype cannot hold."""

import math

import numpy as np
import pytest

import tinytensor as tt
from tinytensor.nn import functional

INF, NAN = math.inf, math.nan


def assert_near(found, expected, tolerance=1e-5):
    np.testing.assert_allclose(found.tolist(), expected, rtol=tolerance)


def with_gradient(function, values):
    input = tt.tensor(values, dtype=tt.float32, requires_grad=True)
    result = function(input)
    return result, tt.autograd.grad(result.sum(), input)[0]


def first_place(terms):
    return tt.zeros(len(terms), dtype=tt.int64)


def gradient_of_one(spread, terms):
    one = terms.new_ones(1, requires_grad=True)
    return tt.autograd.grad(spread(one).flatten(), one, terms)[0]


TOTALS = {
    "sum": lambda x: x[:, None].expand(-1, 2).contiguous().sum(0)[0],
    "nansum": lambda x: x.nansum(),
    "cumsum": lambda x: x.cumsum(0)[-1],
    "dot": lambda x: x @ tt.ones_like(x),
    "norm": lambda x: x.norm(1),
    "cdist": lambda x: tt.cdist(x[None], tt.zeros_like(x)[None], 1),
    "index_add": lambda x: x.new_zeros(1).index_add_(0, first_place(x), x),
    "scatter_add": lambda x: x.new_zeros(1).scatter_add_(0, first_place(x), x),
    "index_put": lambda x: x.new_zeros(1).index_put_((first_place(x),), x, accumulate=True),
    "segment_reduce": lambda x: tt.segment_reduce(x, "sum", lengths=tt.tensor([len(x)])),
    "bincount": lambda x: tt.bincount(first_place(x), x),
    "bag": lambda x: functional.embedding_bag(first_place(x)[None], x[:1, None], mode="sum"),
    "avg_pool": lambda x: functional.avg_pool2d(x.view(1, 512, -1), 512, divisor_override=1),
    "l1_loss": lambda x: functional.l1_loss(x, tt.zeros_like(x), reduction="sum"),
    "broadcast": lambda x: gradient_of_one(lambda one: one.expand(len(x)), x),
    "indexing": lambda x: gradient_of_one(lambda one: one[first_place(x)], x),
    "embedding": lambda x: gradient_of_one(
        lambda one: functional.embedding(first_place(x), one[None]), x
    ),
}


@pytest.mark.parametrize("name", TOTALS)
@pytest.mark.parametrize(("dtype", "tolerance"), [(tt.float32, 1e-5), (tt.bfloat16, 1e-2)])
def test_a_long_sum_of_equal_terms_does_not_drift(name, dtype, tolerance):
    terms = tt.full((2**18,), 0.1, dtype=dtype)
    assert_near(TOTALS[name](terms).view(()), terms[0].item() * len(terms), tolerance)


LENGTHS = {
    "norm": lambda x: x.norm(),
    "matrix_norm": lambda x: tt.linalg.matrix_norm(x[None]),
    "pdist": lambda x: tt.pdist(tt.stack([x, x * 0])),
    "cdist": lambda x: tt.cdist(x[None], x.new_zeros(1, 2)),
    "cdist of many": lambda x: tt.cdist(x[None], x.new_zeros(30, 2))[0, 0],
}


@pytest.mark.parametrize("name", LENGTHS)
@pytest.mark.parametrize("scale", [1e-27, 1, 1e27])
def test_a_length_is_right_although_its_square_is_out_of_range(name, scale):
    length, slope = with_gradient(LENGTHS[name], [3 * scale, -4 * scale])
    assert_near(length.view(()), 5 * scale)
    assert_near(slope, [0.6, -0.8])


@pytest.mark.parametrize(("dtype", "scale"), [(tt.float32, 1e27), (tt.float16, 1e3)])
def test_a_direction_is_right_although_squares_overflow(dtype, scale):
    vector = tt.tensor([[3 * scale, 4 * scale]], dtype=dtype)
    assert_near(functional.normalize(vector), [[0.6, 0.8]], 1e-2)
    assert_near(functional.rms_norm(vector, [2]) / 2**0.5, [[0.6, 0.8]], 1e-2)
    assert_near(functional.cosine_similarity(vector, vector.flip(1)), [0.96], 1e-2)
    assert_near(functional.cosine_embedding_loss(vector, vector.flip(1), -tt.ones(1)), 0.96, 1e-2)


@pytest.mark.parametrize(
    "unit",
    [lambda x: x[None].renorm(2, 0, 1.0), lambda x: tt._weight_norm(x[None], tt.ones(1, 1))],
)
@pytest.mark.parametrize("scale", [1, 1e27])
def test_the_slope_of_a_direction_is_right_although_squares_overflow(unit, scale):
    _, slope = with_gradient(lambda x: unit(x)[0, 0], [3 * scale, 4 * scale])
    assert_near(slope * scale, [0.128, -0.096])


@pytest.mark.parametrize(("dtype", "scale"), [(tt.float32, 1e25), (tt.float16, 100)])
def test_the_slope_of_asinh_is_right_although_the_square_overflows(dtype, scale):
    input = tt.tensor([4 * scale, -5 * scale], dtype=dtype, requires_grad=True)
    (slope,) = tt.autograd.grad(input.asinh().sum(), input)
    assert_near(slope * scale, [0.25, 0.2], 2e-3)


@pytest.mark.parametrize(
    ("dtype", "scale"),
    [(tt.float32, 1e25), (tt.float32, 1e-25), (tt.float16, 100), (tt.float16, 2**-14)],
)
def test_the_slope_of_an_angle_is_right_although_squares_leave_the_range(dtype, scale):
    point = tt.tensor([3 * scale, 4 * scale], dtype=dtype, requires_grad=True)
    (slope,) = tt.autograd.grad(tt.atan2(*point), point)
    assert_near(slope * scale, [0.16, -0.12], 2e-3)


def test_an_angle_is_flat_at_the_origin():
    def angle(point):
        return tt.atan2(*point)

    assert tt.func.grad(angle)(tt.zeros(2)).tolist() == [0, 0]
    assert tt.func.jacrev(tt.func.grad(angle))(tt.zeros(2)).tolist() == [[0, 0], [0, 0]]


STANDARDISERS = {
    "layer": lambda x: functional.layer_norm(x, [4]),
    "group": lambda x: functional.group_norm(x.view(1, 2, 2), 1),
    "instance": lambda x: functional.instance_norm(x.view(1, 1, 4)),
    "batch of planes": lambda x: functional.batch_norm(x.view(2, 1, 2), None, None, training=True),
    "batch of rows": lambda x: functional.batch_norm(x.view(4, 1), None, None, training=True),
}


@pytest.mark.kernel
@pytest.mark.parametrize("name", STANDARDISERS)
@pytest.mark.parametrize("scale", [1e3, 1e15, 3e18, 1e27])
@pytest.mark.parametrize("create_graph", [False, True])
def test_standardising_is_right_although_the_variance_overflows(name, scale, create_graph):
    input = (tt.tensor([9.0, 3, 1, -5]) * scale).requires_grad_()  # mean 2, deviation 5
    standard = STANDARDISERS[name](input).flatten()
    (slope,) = tt.autograd.grad(standard[0], input, create_graph=create_graph)
    assert_near(standard, [1.4, 0.2, -0.2, -1.4])
    assert_near(slope * scale, [0.052, -0.064, -0.036, 0.048], 1e-4)


@pytest.mark.parametrize("name", STANDARDISERS)
def test_the_tangent_of_standardising_does_not_underflow(name):
    input, direction = tt.tensor([9.0, 3, 1, -5]) * 1e17, tt.tensor([1e17, 0, 0, 0])
    _, tangent = tt.func.jvp(STANDARDISERS[name], (input,), (direction,))
    assert_near(tangent.flatten(), [0.052, -0.064, -0.036, 0.048], 1e-4)


def test_float16_results_in_range_survive_squares_that_are_not():
    rows = tt.tensor([[300, -400, 0, 0], [-300, 400, 0, 0]], dtype=tt.float16)
    assert_near(functional.lp_pool1d(rows, 2, 4), [[500], [500]], 1e-3)
    assert_near(tt.corrcoef(rows), [[1, -1], [-1, 1]], 1e-3)
    assert_near(tt.cov(rows[0] * 0.75), np.cov([225, -300, 0, 0]), 1e-3)


def test_the_slope_of_log_ndtr_far_into_its_tail():
    assert_near(with_gradient(tt.special.log_ndtr, [-3e4, -1e30, 50])[1], [3e4, 1e30, 0])


def test_histograms_span_nearly_all_of_float32():
    values = tt.tensor([-3e38, -1e38, 1e38, 1.2e38, 3e38])
    assert tt.histc(values, 4).tolist() == [1, 1, 2, 1]
    assert tt.histc(values, 3, 0, 3.3e38).tolist() == [1, 1, 1]
    assert tt.histogram(values, 4).hist.tolist() == [1, 1, 2, 1]


@pytest.mark.parametrize("function", [tt.logsumexp, tt.log_softmax])
@pytest.mark.parametrize("offset", [2.0**24, -(2.0**24)])
def test_a_shared_offset_does_not_change_the_gradient(function, offset):
    gaps = np.array([0.0, 2, 2, -4])
    near, far = (with_gradient(lambda x: function(x, 0), gaps + at)[1] for at in (0, offset))
    assert_near(far, near.tolist())


def test_the_shares_of_a_running_total_add_up_to_one_far_from_zero():
    _, slope = with_gradient(lambda x: x.logcumsumexp(0)[-1], np.array([0.0, 2, 2]) + 2**24)
    assert_near(slope.sum(), 1)


def test_an_infinite_term_leaves_the_earlier_gradients_of_logcumsumexp():
    _, found = with_gradient(lambda x: x.logcumsumexp(0), [1, 2, INF, 3])
    _, expected = with_gradient(lambda x: x.logcumsumexp(0), [1, 2])
    assert_near(found[[0, 1, 3]], [*expected.tolist(), 0])


@pytest.mark.parametrize(
    "total",
    [
        lambda x: x.logsumexp(1),
        lambda x: x.logcumsumexp(1)[:, -1],
        lambda x: tt.logaddexp(*x.unbind(1)),
        lambda x: tt.logaddexp2(*x.unbind(1)),
    ],
)
def test_a_line_that_is_all_masked_has_no_nan_gradient(total):
    _, slope = with_gradient(lambda x: total(x)[1], [[-INF, -INF], [3, 3]])
    assert_near(slope, [[0, 0], [0.5, 0.5]])


@pytest.mark.parametrize("need_weights", [False, True])
@pytest.mark.parametrize("dropout", [0.0, 0.5])
def test_a_query_that_sees_no_key_attends_to_nothing(need_weights, dropout):
    layer = tt.nn.MultiheadAttention(4, 2, dropout)
    input, hidden = tt.randn(3, 4, requires_grad=True), tt.ones(3, 3, dtype=tt.bool).triu()
    output, weights = layer(input, input, input, attn_mask=hidden, need_weights=need_weights)
    output.sum().backward()
    assert tt.equal(output[0], layer.out_proj.bias)
    assert weights is None or not weights[0].any()
    assert all(x.grad.isfinite().all() for x in (input, *layer.parameters()))


@pytest.mark.kernel
@pytest.mark.parametrize("bad", [NAN, INF])
def test_normalisations_pass_nan_on(bad):
    input, mean, variance = tt.tensor([[[1, bad, 2]]]), tt.zeros(1), tt.ones(1)
    assert functional.layer_norm(input, [3]).isnan().all()
    assert functional.group_norm(input, 1).isnan().all()
    assert functional.batch_norm(input, mean, variance, training=True).isnan().all()
    assert variance.isnan().all()


def test_a_number_outside_the_dtype_is_never_wrapped_to_be_compared():
    pixels = tt.tensor([0, 44, 255], dtype=tt.uint8)
    assert [tt.searchsorted(pixels, x).item() for x in (-1, 300, tt.tensor(300))] == [0, 3, 3]
    assert tt.bucketize(300, pixels).item() == 3
    assert not tt.isin(pixels, 300).any() and 300 not in pixels
    assert pixels.clamp(-1, 100).tolist() == [0, 44, 100]


@pytest.mark.parametrize(
    "divide", [tt.floor_divide, tt.remainder, tt.fmod, lambda x, y: x.div(y, rounding_mode="trunc")]
)
def test_a_divisor_outside_the_dtype_is_refused(divide):
    with pytest.raises(RuntimeError, match="300 cannot be held in uint8"):
        divide(tt.tensor([255], dtype=tt.uint8), 300)
