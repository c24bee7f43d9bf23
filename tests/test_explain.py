import sys

import pytest

import tinytensor as tt
from tinytensor._cext.simd import BUILD
from tinytensor._cext.state import thread_state


def flatten(steps):
    return [part for step in steps for part in (step, *flatten(step.steps))]


def working(explanation):
    return [step for step in flatten(explanation.steps) if step.kernels]


@pytest.mark.kernel
def test_a_map_reports_its_merged_loop_kernel_and_build():
    explanation = tt.explain(tt.add, tt.ones(4, 5, 6), tt.ones(6))
    (step,) = explanation.steps
    assert step.loops == [((20, 6), [(24, 4), (24, 4), (0, 4)])]
    assert (step.backend, step.kernels, step.simd) == ("cpu", ["map add in float32"], BUILD)
    assert f"SIMD {BUILD}, threads 1" in str(explanation)
    assert explanation.result.sum() == 240


def test_a_product_names_its_kernel():
    (step,) = working(tt.explain(tt.matmul, tt.ones(9, 9), tt.ones(9, 9)))
    assert (step.kernels[0], step.simd) == ("matmul", BUILD)


def test_a_view_runs_no_kernel():
    assert working(tt.explain(tt.t, tt.ones(2, 3))) == []


def test_threads_never_pass_the_setting():
    x, before = tt.ones(10**6), tt.get_num_threads()
    assert 1 <= tt.explain(x.exp).steps[0].threads <= before
    tt.set_num_threads(1)
    try:
        assert tt.explain(x.exp).steps[0].threads == 1
    finally:
        tt.set_num_threads(before)


def test_another_back_end_shows_the_composite():
    steps = working(tt.explain(tt.softmax, tt.ones(2, 3, device="reference"), 1))
    assert {step.backend for step in steps} == {"reference"}
    assert {"map exp", "reduce sum"} <= {kernel for step in steps for kernel in step.kernels}


def test_backward_is_listed_in_order():
    x = tt.ones(3, requires_grad=True)
    explanation = tt.explain(lambda: x.exp().sin().sum().backward())
    names = [step.name for step in explanation.steps if step.is_backward]
    assert names == ["SumBackward0", "SinBackward0", "ExpBackward0", "AccumulateGrad"]
    assert "backward step 2: SinBackward0" in str(explanation)


def test_an_error_leaves_nothing_switched_on():
    with pytest.raises(RuntimeError, match="broadcast"):
        tt.explain(tt.add, tt.ones(2), tt.ones(3))
    assert (thread_state().handlers, sys.getprofile()) == (None, None)


def test_a_fused_operator_says_whether_its_kernel_ran():
    assert "kernel fused softmax" in str(tt.explain(tt.softmax, tt.ones(2, 3), 1))
    declined = str(tt.explain(tt.softmax, tt.ones(2, 3, dtype=tt.float64), 1))
    assert "the kernel declined" in declined
    assert "map exp in float64" in declined


@pytest.mark.parametrize(
    "use", [tt.sort, tt.rand_like, tt.randn_like, tt.nonzero, tt.Tensor.double, lambda x: x[[1, 0]]]
)
def test_whatever_runs_a_loop_names_a_kernel(use):
    steps = flatten(tt.explain(use, tt.ones(4, 8)).steps)
    assert any(step.kernels for step in steps)
    assert all(step.kernels for step in steps if step.loops)
