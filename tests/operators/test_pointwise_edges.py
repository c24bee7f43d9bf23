"""Pointwise operators at the edges of their dtypes, on each back end that has values."""

import cmath
import math

import pytest
import torch

import tinytensor
from tests.harness import from_torch, to_torch
from tinytensor._cext.elementwise import map_names
from tinytensor.devices.cpu.maps import EXTRA_MAPS
from tinytensor.devices.reference.maps import MAPS

F = tinytensor.nn.functional


@pytest.fixture(params=["cpu", "reference"])
def tensor(request):
    def make(values, dtype=None, grad=False):
        made = tinytensor.tensor(values, dtype=dtype, device=request.param)
        return made.requires_grad_(grad)

    return make


def test_the_cpu_and_the_reference_have_the_same_maps():
    assert map_names() == sorted([*MAPS, *EXTRA_MAPS])


@pytest.mark.parametrize("name", ["floor_divide_", "remainder_", "fmod_"])
@pytest.mark.parametrize("dtype", [tinytensor.uint8, tinytensor.int32, tinytensor.int64])
def test_integer_division_by_zero_raises_and_writes_nothing(tensor, name, dtype):
    top, bottom = tensor([7] * 30_000, dtype), tensor([2] * 29_999 + [0], dtype)
    for divisor in (bottom, 0):
        with pytest.raises(RuntimeError, match="ZeroDivisionError"):
            getattr(top, name)(divisor)
    assert set(top.tolist()) == {7}


@pytest.mark.parametrize("dtype", [tinytensor.int8, tinytensor.int32, tinytensor.int64])
def test_the_lowest_integer_over_minus_one_wraps_and_does_not_trap(tensor, dtype):
    lowest = -(256**dtype.itemsize // 2)
    x = tensor([lowest], dtype)
    assert (x // -1).tolist() == x.div(-1, rounding_mode="trunc").tolist() == [lowest]
    assert (x % -1).tolist() == x.fmod(-1).tolist() == [0]


def test_a_comparison_does_not_wrap_a_number_to_the_dtype(tensor):
    pixels = tensor([0, 44, 255], tinytensor.uint8)
    assert (pixels < 300).tolist() == (pixels > -1).tolist() == [True] * 3
    assert (pixels == 300).tolist() == [False] * 3


def test_a_number_is_rounded_to_the_dtype_even_where_a_wider_loop_runs(tensor):
    assert (tensor([0.7]) // 0.7).tolist() == [1]
    assert (tensor([0.7]) % 0.7).tolist() == [0]
    assert (tensor([0.1 + 0.3j]) == 0.1 + 0.3j).tolist() == [True]


@pytest.mark.parametrize("dtype", [tinytensor.float32, tinytensor.float64])
@pytest.mark.parametrize("function", [F.silu, F.gelu, lambda x: F.gelu(x, approximate="tanh")])
def test_gated_activations_reach_their_limits(tensor, function, dtype):
    x = tensor([-math.inf, -(2.0**100), 2.0**100, math.inf], dtype, grad=True)
    y = function(x)
    y.backward(tinytensor.ones_like(y))
    assert y.tolist() == [0, 0, 2.0**100, math.inf]
    assert x.grad.tolist() == [0, 0, 1, 1]


def test_softplus_and_its_slope_where_exp_overflows(tensor):
    x = tensor([-3e4, -30.0, 95.0, 3e4], grad=True)
    y = F.softplus(x, threshold=math.inf)
    y.backward(tinytensor.ones_like(y))
    assert y.tolist() == pytest.approx([0, math.exp(-30), 95, 3e4], rel=1e-6, abs=0)
    assert x.grad.tolist() == pytest.approx([0, math.exp(-30), 1, 1], rel=1e-6, abs=0)


def test_erfinv_keeps_its_digits_at_both_ends(tensor):
    values = [1e-300, -1e-9, 9e-4, 2e-3, 0.49, -0.51, 1 - 1e-9, 1 - 2**-53]
    expected = torch.tensor(values, dtype=torch.float64).erfinv().tolist()
    result = tensor(values, tinytensor.float64).erfinv().tolist()
    assert result[:6] == pytest.approx(expected[:6], rel=1e-14, abs=0)
    assert [math.erfc(x) for x in result[6:]] == pytest.approx(
        [1 - y for y in values[6:]], rel=1e-13, abs=0
    )


def test_complex_log1p_and_expm1_keep_their_digits_near_zero(tensor):
    z = cmath.rect(1e-12, 2)
    x = tensor([z], tinytensor.complex128)
    assert x.log1p().item() == pytest.approx(z - z * z / 2, rel=1e-14, abs=0)
    assert x.expm1().item() == pytest.approx(z + z * z / 2, rel=1e-14, abs=0)


def test_conj_copies_complex_numbers_and_returns_real_ones_as_they_are(tensor):
    real, z = tensor([1.0]), tensor([1 + 2j])
    conjugated = z.conj()
    z.zero_()
    assert real.conj() is real
    assert conjugated.tolist() == [1 - 2j]
    assert not conjugated.is_conj()


@pytest.mark.parametrize("name", ["tanh", "sigmoid", "gelu", "silu", "softplus", "elu"])
def test_third_derivatives(name):
    def third(lib, x):
        y = getattr(lib.nn.functional, name)(x.requires_grad_())
        for _ in range(3):
            (y,) = lib.autograd.grad(y, x, lib.ones_like(y), create_graph=True)
        return y.detach()

    x = torch.linspace(-4, 4, 12, dtype=torch.float64)
    torch.testing.assert_close(to_torch(third(tinytensor, from_torch(x))), third(torch, x))
