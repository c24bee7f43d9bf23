"""The GPU converts and moves float8 and the wide unsigned integers as the cpu does."""

import pytest

import tinytensor as tt
from tests import test_storage_dtypes as checks
from tests.contrib.test_lowbit import check_device


@pytest.mark.parametrize("name", checks.FLOAT8)
def test_float8_has_pytorchs_bits(name):
    checks.check_every_code(name, "cuda")
    checks.check_rounding(name, "cuda")


def test_float8_moves_and_refuses_arithmetic():
    checks.check_moves("float8_e4m3fn", "cuda")
    checks.check_refusals("float8_e4m3fn", "cuda")


def test_uint64_keeps_its_top_bit():
    values = tt.tensor([1, 2**63 + 2**11], dtype=tt.uint64, device="cuda")
    assert values.double().to(tt.uint64).tolist() == [1, 2**63 + 2**11]


@pytest.mark.parametrize("bits", [8, 4])
def test_low_bit_layers_give_what_the_cpu_gives(bits):
    check_device("cuda", bits, 6)
