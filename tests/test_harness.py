"""The harness must notice each kind of fault. Here `ours` is wrong on purpose."""

import pytest
import torch

import tinytensor
from tests.harness import Row, T, call, check_kernel
from tests.harness.calls import check_call
from tests.harness.gradients import check_gradients
from tinytensor._cext.parallel import HAS_OPENMP

SAMPLE = call(T(3, 4))


def pair(ours, theirs):
    return lambda lib, x: (theirs if lib is torch else ours)(x)


def row_of(ours, theirs):
    return Row(pair(ours, theirs), SAMPLE, name="faulty")


def square(x):
    return x * x


def square_without_curvature(x):
    return 2 * x * x.detach() - square(x.detach())


def square_with_half_the_slope(x):
    return x * x.detach()


def fail(x):
    raise IndexError


@pytest.mark.parametrize(
    ("ours", "theirs", "complaint"),
    [
        (lambda x: x * 1.001, torch.clone, "not close"),
        (lambda x: x.double(), torch.clone, "float64"),
        (lambda x: x.contiguous(), torch.clone, "strides"),
        (lambda x: x.detach(), torch.clone, "views input"),
        (lambda x: x.detach(), lambda x: x, "is input"),
        (lambda x: x.mul_(2).clone(), lambda x: x * 2, "inputs afterwards"),
        (lambda x: x, fail, "raised nothing"),
        (lambda x: x.no_such_method(), fail, "raised AttributeError"),
        (lambda x: fail(x.mul_(2)), fail, "changed an input"),
    ],
)
def test_a_faulty_call_fails(ours, theirs, complaint):
    with pytest.raises(AssertionError, match=complaint):
        check_call(row_of(ours, theirs), SAMPLE, torch.float32, "permuted")


@pytest.mark.parametrize(
    ("ours", "dtype", "complaint"),
    [
        (lambda x: square(x.detach()), torch.float64, "requires_grad"),
        (square_with_half_the_slope, torch.float64, "gradient 0"),
        (square_with_half_the_slope, torch.complex128, "gradient 0"),
        (square_without_curvature, torch.float64, "second"),
    ],
)
def test_a_faulty_gradient_fails(ours, dtype, complaint):
    with pytest.raises(AssertionError, match=complaint):
        check_gradients(row_of(ours, square), SAMPLE, dtype, order=2)


def test_difference_quotients_stand_in_where_pytorch_has_no_second_gradient():
    def theirs(x):
        return torch.cdist(x.view(-1, 1), x.new_full((1, 1), -3), p=1).view(x.shape) * square(x)

    right = row_of(lambda x: (x + 3) * square(x), theirs)
    assert check_gradients(right, SAMPLE, torch.float64, order=2)
    wrong = row_of(lambda x: (x + 3) * square_without_curvature(x), theirs)
    with pytest.raises(AssertionError, match="second"):
        check_gradients(wrong, SAMPLE, torch.float64, order=2)


@pytest.mark.skipif(not HAS_OPENMP, reason="built without OpenMP")
def test_a_kernel_that_is_wrong_on_three_threads_fails():
    def ours(x):
        return x * (1.001 if tinytensor.get_num_threads() == 3 else 1)

    with pytest.raises(AssertionError, match="on 3 threads: result 0"):
        check_kernel(pair(ours, torch.clone), T(50))


def test_a_kernel_with_a_faulty_gradient_fails():
    with pytest.raises(AssertionError, match="gradient 0"):
        check_kernel(pair(square_with_half_the_slope, square), T(50))
