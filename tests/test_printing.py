import itertools
import math
import subprocess
import sys

import numpy as np
import pytest
import torch

import tinytensor
from tinytensor._cext.dtypes import BY_NAME, STORAGE_ONLY

LIBRARIES = (tinytensor, torch)
SHAPES = [(), (1,), (7,), (45,), (1200,), (3, 4), (2, 30), (40, 40), (2, 2, 3), (7, 2, 9, 8), (0,)]
SKIPPED = (tinytensor.int8, tinytensor.int16, *STORAGE_ONLY)
DTYPES = [name for name, dtype in BY_NAME.items() if dtype not in SKIPPED]


@pytest.fixture(autouse=True)
def default_options():
    yield
    for lib in LIBRARIES:
        lib.set_printoptions(profile="default")
        lib.set_default_dtype(lib.float32)


def assert_prints_alike(make):
    assert repr(make(tinytensor)) == repr(make(torch))


def arrays(shape):
    rng = np.random.default_rng(len(shape))
    plain = rng.standard_normal(shape)
    narrow = np.sign(plain) * (1 + abs(plain))
    yield from (plain, narrow, narrow * 1e-5, narrow * 1e9, plain * 0, np.round(plain * 30))
    yield np.round(plain**5 * 1e3)
    yield np.where(plain > 0.8, rng.choice([np.nan, np.inf, -np.inf, -0.0], shape), narrow * 100)
    yield np.where(plain > 0, np.nan, np.round(narrow))


@pytest.mark.parametrize("dtype", DTYPES)
def test_values_line_up_as_in_pytorch(dtype):
    for shape in [*SHAPES, (2, 0, 3)]:
        for array in map(np.array, arrays(shape)):
            if "complex" in dtype:
                array = np.array(
                    array + 1j * np.round(np.nan_to_num(array, False, 1, 2, 3) % 7 - 3)
                )
            elif "int" in dtype:
                array = np.nan_to_num(array).clip(0 if dtype == "uint8" else -1e6, 255)
            assert_prints_alike(lambda lib, a=array: lib.tensor(a, dtype=getattr(lib, dtype)))


@pytest.mark.parametrize(
    "options",
    [
        {"precision": 1},
        {"precision": 9, "linewidth": 30},
        {"linewidth": 5},
        {"threshold": 5, "edgeitems": 1},
        {"sci_mode": True},
        {"sci_mode": False},
        {"profile": "short"},
        {"profile": "full", "precision": 2},
    ],
    ids=str,
)
def test_options_have_pytorchs_effect(options):
    for lib in LIBRARIES:
        lib.set_printoptions(**options)
    for array in itertools.chain.from_iterable(map(arrays, SHAPES[:7])):
        assert_prints_alike(lambda lib, a=array: lib.tensor(a))


def test_remarks_wrap_where_pytorch_wraps_them():
    for length, width in itertools.product(range(1, 11), range(30, 75)):
        for lib in LIBRARIES:
            lib.set_printoptions(linewidth=width)
        assert_prints_alike(
            lambda lib, n=length: lib.ones(n, dtype=lib.float64, requires_grad=True).clone()
        )


@pytest.mark.parametrize(
    "make",
    [
        lambda lib: lib.ones(2, requires_grad=True),
        lambda lib: lib.ones(2, requires_grad=True) * 2,
        lambda lib: lib.ones(2, 3, device="meta"),
        lambda lib: lib.ones(0, device="meta", dtype=lib.int64, requires_grad=False),
        lambda lib: lib.ones(2).as_subclass(type("Image", (lib.Tensor,), {})),
        lambda lib: lib.set_default_dtype(lib.float64) or (lib.ones(1), lib.ones(1).float()),
        lambda lib: lib.set_default_dtype(lib.float64) or lib.tensor(1j),
        lambda lib: [lib.finfo(d) for d in (lib.half, lib.bfloat16, lib.cfloat, float)],
        lambda lib: [lib.iinfo(d) for d in (lib.uint8, lib.int8, lib.int32, int)],
        lambda lib: [f"{lib.tensor(1.5)}", f"{lib.tensor(3):03d}", f"{lib.ones(2)}"],
    ],
)
def test_facts_beside_the_values(make):
    assert_prints_alike(make)


def test_other_devices_are_named():
    assert str(tinytensor.arange(2, device="reference")) == "tensor([0, 1], device='reference')"


def test_one_element_takes_a_format():
    assert f"{tinytensor.tensor([math.pi]):.2f}" == "3.14"
    with pytest.raises(TypeError):
        f"{tinytensor.ones(2):.2f}"


def test_a_huge_tensor_prints_without_reading_it_all():
    huge = tinytensor.ones(()).expand(10**6, 10**6)
    assert repr(huge).count("1.") == 36


@pytest.mark.parametrize("bad", [{"profile": "long"}, {"precision": -1}, {"edgeitems": 1.5}])
def test_bad_options_change_nothing(bad):
    with pytest.raises((TypeError, ValueError), match="set_printoptions"):
        tinytensor.set_printoptions(linewidth=1, **bad)
    assert repr(tinytensor.ones(2)) == "tensor([1., 1.])"


def test_printing_and_packages_load_on_first_use():
    late = "{'tinytensor._printing', 'tinytensor.nn', 'tinytensor.optim'}"
    code = f"import sys, tinytensor; assert not {late} & set(sys.modules); tinytensor.nn.functional"
    subprocess.run([sys.executable, "-c", code], check=True)
