"""The calls and switches that old programs use."""

import pytest
import torch

import tinytensor
from tests.harness import assert_same, from_torch

OLD_CALLS = [
    lambda lib, x, y: lib.add(x, 2, y),
    lambda lib, x, y: x.clone().sub_(0.5, y),
    lambda lib, x, y: x.add(y[0, 0], y),
    lambda lib, x, y: x.clone().addcmul_(0.1, y, y),
    lambda lib, x, y: lib.addcdiv(x, -3, x, y),
    lambda lib, x, y: x.clone().addmm_(2, 3, x, y),
    lambda lib, x, y: x.addmm(2, x, y),
    lambda lib, x, y: lib.addmm(2, x, 3, x, y),
    lambda lib, x, y: lib.addmv(2, x[0], x, y[0]),
]


@pytest.mark.filterwarnings("ignore:This overload")
@pytest.mark.parametrize("old_call", OLD_CALLS)
def test_a_factor_may_come_by_position(old_call):
    x, y = torch.arange(1.0, 9.0).view(2, 2, 2)
    with pytest.warns(UserWarning, match="deprecated"):
        ours = old_call(tinytensor, from_torch(x), from_torch(y))
    assert_same(ours, old_call(torch, x, y))


def test_other_surplus_arguments_are_still_refused():
    x = tinytensor.ones(2)
    for bad in (lambda: x.add(x, x), lambda: x.add(2, x, alpha=3), lambda: x.mul(2, x)):
        with pytest.raises(TypeError, match="positional"):
            bad()


def test_the_default_tensor_type_sets_the_default_dtype():
    try:
        tinytensor.set_default_tensor_type(tinytensor.DoubleTensor)
        assert tinytensor.ones(1).dtype is tinytensor.float64
        with pytest.raises(TypeError):
            tinytensor.set_default_tensor_type(tinytensor.LongTensor)
    finally:
        tinytensor.set_default_tensor_type("torch.FloatTensor")
    assert tinytensor.Tensor(1).dtype is tinytensor.float32


def test_typename_names_tensors_by_type_and_the_rest_by_class():
    names = [tinytensor.typename(x) for x in (tinytensor.ones(1).long(), 1, pytest.approx)]
    assert names == ["torch.LongTensor", "int", f"{pytest.approx.__module__}.approx"]


def test_resize_without_an_underscore_reshapes():
    x = tinytensor.arange(6)
    assert x.resize(2, 3).tolist() == x.resize_as(x.view(2, 3)).tolist() == [[0, 1, 2], [3, 4, 5]]


def test_the_determinism_switches_agree():
    try:
        tinytensor.set_deterministic_debug_mode("warn")
        assert tinytensor.are_deterministic_algorithms_enabled()
        assert tinytensor.is_deterministic_algorithms_warn_only_enabled()
        tinytensor.use_deterministic_algorithms(True)
        assert tinytensor.get_deterministic_debug_mode() == 2
    finally:
        tinytensor.use_deterministic_algorithms(False)
    assert tinytensor.get_deterministic_debug_mode() == 0


def test_an_unknown_matmul_precision_warns_and_changes_nothing():
    try:
        tinytensor.set_float32_matmul_precision("high")
        with pytest.warns(UserWarning, match="low"):
            tinytensor.set_float32_matmul_precision("low")
        assert tinytensor.get_float32_matmul_precision() == "high"
    finally:
        tinytensor.set_float32_matmul_precision("highest")
