from math import inf, nan

import torch

from tests.harness import COMPLEXES, FLOATS, Index, Row, T, Values, call

RISING = Values([1, 3, 3, 5, 9], grad=False)
TWO_RISING = Values([[1, 3, 3], [0, 2, 8]], grad=False)
SOUGHT = Values([[3, 0, 9, 4], [10, 2, 3, 8]], grad=False)
AWKWARD = Values([[1.0, 1.0, nan, 2.0, nan], [-inf, -inf, 0.0, inf, inf]], grad=False)
WITH_NAN = Values([[1.0, nan, 3.0, 7.0], [4.0, 6.0, 5.0, 0.5]])
RUNS = [call(T(3, 5, distinct=True), 1), call(T(6, 2, 3, distinct=True), 0), call(AWKWARD, -1)]
QUANTILES = [
    call(T(3, 5, distinct=True), 0.3),
    call(T(3, 5, distinct=True), Values([0.1, 0.6, 0.9]), 1, True),
    call(WITH_NAN, 0.4, 1),
    *(
        call(T(4, 2, 3, distinct=True), 0.5, 0, interpolation=interpolation)
        for interpolation in ("lower", "higher", "midpoint", "nearest")
    ),
]
BAD_QUANTILES = [call(T(3), 1.5), call(T(3), Values([-0.5])), call(T(3), 0.5, interpolation="up")]

ROWS = [
    Row(
        "searchsorted",
        call(RISING, SOUGHT),
        call(TWO_RISING, SOUGHT, side="right", out_int32=True),
        call(RISING, 3.5),
        call(RISING, Values([nan, inf, -inf], dtype=torch.float64, grad=False), right=True),
        call(Values([5, 1, 3], grad=False), SOUGHT, sorter=Values([1, 2, 0], dtype=torch.int64)),
        bad=[call(T(2, 3), T(3, 3)), call(T(2, 3), 1), call(T(3), T(3), side="left", right=True)],
        grad=False,
        kernel=True,
    ),
    Row(
        "bucketize",
        call(SOUGHT, RISING),
        call(SOUGHT, RISING, right=True),
        call(3, RISING),
        bad=[call(T(2, 3), T(2, 3))],
        grad=False,
    ),
    Row(
        "isin",
        call(SOUGHT, RISING),
        call(Index(5, 6, high=60), Index(40, high=50), invert=True),
        call(SOUGHT, 3),
        call(4, RISING),
        call(Values([nan, 1.0], grad=False), Values([nan, 1.0] * 10, grad=False)),
        bad=[call(1, 2)],
        grad=False,
    ),
    Row("cummax", *RUNS, bad=[call(T(3), 1)], kernel=True),
    Row("cummin", *RUNS, kernel=True),
    Row(
        "logcumsumexp",
        call(T(3, 5), 1),
        call(T(6, 2, 3, low=-40, high=40), 0),
        bad=[call(T(3), 1), call(Index(3, high=2), 0)],
        dtypes=FLOATS + COMPLEXES,
        kernel=True,
    ),
    Row(
        lambda lib, x: x.logcumsumexp(1),
        call(AWKWARD),
        name="log_extremes",
        dtypes=FLOATS,
        grad=False,
        kernel=True,
    ),
    Row(
        "mode",
        call(Values([[2, 2, 1, 1, 1, 2, 0], [5, 4, 3, 3, 4, 5, 5]])),
        call(T(4, 2, 3, distinct=True), 0, True),
        bad=[call(T(3), 1)],
    ),
    Row("quantile", *QUANTILES, bad=BAD_QUANTILES, dtypes=FLOATS),
    Row("nanquantile", *QUANTILES, bad=BAD_QUANTILES, dtypes=FLOATS),
    Row(
        "nanmedian",
        call(T(3, 4, distinct=True)),
        call(T(5, 2, 3, distinct=True), 0, True),
        call(WITH_NAN),
        call(Values([[1.0, nan, 3.0], [nan, nan, nan]]), 1),
        kernel=True,
    ),
]
