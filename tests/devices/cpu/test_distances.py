import math

import pytest

import tinytensor
from tests.harness import T, check_kernel

pytestmark = pytest.mark.kernel


@pytest.mark.parametrize("p", [1, 2, math.inf])
def test_rows_and_columns_beyond_a_tile(p):
    check_kernel("cdist", T(2, 37, 9), T(83, 9), p, "donot_use_mm_for_euclid_dist")


@pytest.mark.parametrize("p", [1, 2, math.inf])
def test_nan_spreads_and_equal_points_have_no_gradient(p):
    points = tinytensor.tensor([[1.0, 2.0]], requires_grad=True)
    assert tinytensor.cdist(points, tinytensor.tensor([[math.nan, 0.0]]), p).isnan().all()
    tinytensor.cdist(points, points, p).sum().backward()
    assert points.grad.tolist() == [[0, 0]]
