"""Comparisons, and the operators that choose by a mask or by size."""

import operator
from math import inf, nan

import torch

from tests.harness import FLOATS, Mask, Row, T, Values, call

SPECIAL = Values([0.0, -0.0, 1.0, -1.0, inf, -inf, nan])
SHUFFLED = Values([-0.0, nan, 1.0, 2.0, inf, 0.0, nan])
TIES = call(Values([1.0, 2.0, 3.0, 0.0]), Values([1.0, 3.0, 2.0, 0.0]))
PAIR, MISMATCH = call(T(3, 4), T(4)), call(T(3), T(4))
COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
EXTREMES = ("maximum", "minimum", "fmax", "fmin")
TESTS = ("isnan", "isinf", "isposinf", "isneginf", "isfinite", "signbit")
BYTES = T(3, dtype=torch.uint8)

ROWS = [
    *(
        Row(name, PAIR, TIES, call(T(5), 1), call(Values([0.1, 0.7]), 0.7), bad=[MISMATCH])
        for name in COMPARISONS
    ),
    Row(
        lambda lib, x, y: (x == y, x != y, x < y, x <= y, x > y, x >= y, operator.lt(1, x)),
        TIES,
        name="comparison_symbols",
    ),
    *(Row(name, call(T(3, 4))) for name in TESTS),
    *(Row(name, call(SPECIAL), dtypes=FLOATS, name=f"{name}_special") for name in TESTS),
    *(Row(name, PAIR, TIES, bad=[MISMATCH]) for name in EXTREMES),
    *(
        Row(name, call(SPECIAL, SHUFFLED), dtypes=FLOATS, grad=1, name=f"{name}_special")
        for name in (*COMPARISONS, *EXTREMES, "isclose")
    ),
    Row(
        "isclose",
        TIES,
        call(T(3, 4), T(4), rtol=0.5, atol=0.7, equal_nan=True),
        bad=[call(T(3), T(3), rtol=-1), call(T(3), T(3, dtype=torch.float64))],
    ),
    Row("allclose", TIES, call(*TIES.args, atol=1.5), dynamic=True, grad=False),
    Row("equal", TIES, MISMATCH, call(TIES.args[0], TIES.args[0]), dynamic=True, grad=False),
    Row(
        "where",
        call(Mask(3, 4), T(3, 4), T(4)),
        call(Mask(3), T(3), 2),
        call(Mask(3), 0.5, T(3)),
        call(Mask(3), 1, 0),
        bad=[call(T(3), T(3), T(3)), call(Mask(2), T(3), 0), call(Mask(3), BYTES, 300)],
        kernel=True,
        skip={"method": "the method takes the condition second"},
    ),
    Row("Tensor.where", call(T(3, 4), Mask(4), T(3, 1)), call(T(3), Mask(3), 2)),
    Row(
        "where",
        call(Mask(3, 4)),
        name="where_indices",
        grad=False,
        dynamic=True,
        skip={"method": "has none"},
    ),
    Row(
        "masked_fill",
        call(T(3, 4), Mask(4), 2),
        call(T(2, 3, 4, 5), Mask(4, 5), T()),
        call(T(4), Mask(3, 4), 1.5),
        bad=[
            call(T(3), BYTES, 1),
            call(T(3), Mask(3), T(3)),
            call(T(3), Mask(3), 1j),
            call(BYTES, Mask(3), 300),
            call(T(3, dtype=torch.float16), Mask(3), -1e9),
        ],
    ),
    Row(
        "clamp",
        call(T(3, 4), 0, 1),
        call(T(3, 4), 0.5),
        call(T(3, 4), max=1),
        call(T(3, 4), T(4), T(3, 1)),
        call(T(3, 4), None, T(4)),
        call(Values([0.0, 1.0, 2.0, 3.0]), 1, 2),
        call(T(5), 2, 1),
        bad=[call(T(3)), call(BYTES, 0, 300)],
    ),
    Row(
        "clamp",
        call(SPECIAL, -0.5, 0.5),
        call(SPECIAL, nan, 0.5),
        call(SHUFFLED, SPECIAL, SHUFFLED),
        dtypes=FLOATS,
        grad=False,
        name="clamp_special",
    ),
    *(Row(name, PAIR, TIES, call(T(3, 4), 1)) for name in ("clamp_min", "clamp_max")),
    Row("nan_to_num", call(T(3, 4))),
    Row(
        "nan_to_num",
        call(SPECIAL),
        call(SPECIAL, 1.0, 2.0, -3.0),
        dtypes=FLOATS,
        grad=1,
        name="nan_to_num_special",
    ),
]
