import numpy as np
import pytest
import torch

import tinytensor
from tests.harness.programs import check_program, check_refused

nan, inf = float("nan"), float("inf")


def outcome(lib, arguments, function="assert_close"):
    names = {"t": lib.tensor, "lib": lib, "np": np, "nan": nan, "inf": inf}
    try:
        eval(f"lib.testing.{function}({arguments})", names)
    except Exception as error:
        return type(error), str(error)
    return None, ""


@pytest.mark.parametrize(
    "arguments",
    [
        "t([1.0, 100]), t([1.000009, 100.0001])",
        "t([[1.0, 100]]), t([[1.1, 100.5]])",
        "t([1.0]).double(), t([1.000001]).double()",
        "t([1.0]).half(), t([1.001]).half()",
        "t([1.0]).bfloat16(), t([1.03]).bfloat16()",
        "t([1j, 2]), t([1.1j, 2])",
        "t([1, 2]), t([1, 5])",
        "t([2**60]), t([2**60 + 1])",
        "t([True]), t([False])",
        "t([0]).byte(), t([9]).byte(), rtol=0, atol=9",
        "t(1.0), t(1.5)",
        "t([nan, inf]), t([nan, inf])",
        "t([nan, inf]), t([nan, inf]), equal_nan=True",
        "t([1.0]), t([[1.0]])",
        "t([1.0]), t([1])",
        "t([1.0]).double(), t([1.0005]).half(), check_dtype=False",
        "lib.eye(2), lib.eye(2).T, check_stride=True",
        "t([1.0]), t([2.0]).to('meta')",
        "t([1.0]), t([2.0]).to('meta'), check_device=False",
        "1.0, 1.00000001",
        "1.0, 1.1",
        "1, 2",
        "1, 1.0, check_dtype=False",
        "inf, inf",
        "1.0, inf",
        "np.float32(1), 1.0",
        "np.ones(2), np.zeros(2)",
        "{'a': [1, t([2.0])]}, {'a': (1, t([3.0]))}",
        "[None, True], [None, True]",
        "1, 2, msg='mine'",
        "1, 2, msg=lambda text: text[:7] + '?'",
        "lib.nn.Parameter(t([1.0])), t([1.0])",
    ],
)
def test_verdicts_and_reports_are_pytorchs(arguments):
    assert outcome(tinytensor, arguments) == outcome(torch, arguments)


@pytest.mark.parametrize(
    "arguments",
    [
        "1, 1.0",
        "True, False",
        "None, 1",
        "'a', 'a'",
        "t(1), 1",
        "t([1.0]), np.ones(1)",
        "[1], [1, 2]",
        "{'a': 1}, {'b': 1}",
        "[1], {0: 1}",
        "1.0, 1.0, rtol=0.1",
        "lib.nn.Parameter(t([1.0])), t([1.0]), allow_subclasses=False",
    ],
)
def test_mismatched_kinds_raise_pytorchs_error(arguments):
    assert outcome(tinytensor, arguments)[0] is outcome(torch, arguments)[0] is not None


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("arguments", ["t([1.0, nan]), [1.0001, nan]", "t([1.0]), [1.001]"])
def test_the_older_assertion_is_looser(arguments):
    assert outcome(tinytensor, arguments, "assert_allclose") == outcome(
        torch, arguments, "assert_allclose"
    )


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "float32", "complex128"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"low": 0, "high": 1.5, "exclude_zero": True},
        {"noncontiguous": True},
        {"low": -6e4, "high": 6e4},
    ],
)
def test_make_tensor_gives_pytorchs_values(dtype, options):
    def program(lib):
        made = lib.testing.make_tensor((3, 4), dtype=getattr(lib, dtype), device="cpu", **options)
        return made, made.stride()

    check_program(program)


@pytest.mark.parametrize(
    "options",
    [{"low": 2, "high": 1}, {"low": nan}, {"low": 300, "high": 400}, {"requires_grad": True}],
)
def test_make_tensor_refuses_what_no_tensor_can_meet(options):
    check_refused(lambda lib: lib.testing.make_tensor(2, dtype=lib.int8, device="cpu", **options))
