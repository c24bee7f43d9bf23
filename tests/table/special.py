"""Special functions, and the rarer pointwise operators."""

from math import inf, nan

import torch

from tests.harness import FLOATS, INTEGERS, REALS, Row, T, Values, call

ANY, POSITIVE = T(3, 4), T(3, 4, low=0.5, high=14)
NEGATIVE = Values([-0.3, -1.5, -7.8, -30.25])
EDGES = Values([0.0, -0.0, 1.0, -1.0, 1e-30, -1e-40, 3e38, inf, -inf, nan], grad=False)
WHOLE = T(3, 4, low=-40, high=40)

ROWS = [
    *(Row(name, call(POSITIVE), call(NEGATIVE), dtypes=REALS) for name in ("lgamma", "digamma")),
    *(
        Row(name, call(EDGES), dtypes=FLOATS[2:], grad=False, name=f"{name}_edges")
        for name in ("lgamma", "digamma", "frexp")
    ),
    Row(
        "polygamma",
        *(call(n, POSITIVE) for n in range(4)),
        bad=[call(-1, ANY)],
        dtypes=FLOATS,
        tolerance=100,
        skip=dict.fromkeys(("method", "in_place"), "the method takes `n` last"),
    ),
    Row("Tensor.polygamma", call(POSITIVE, 1), call(NEGATIVE, 2), dtypes=FLOATS[2:], tolerance=100),
    Row(
        "mvlgamma",
        call(T(3, 4, low=2, high=9), 3),
        bad=[call(POSITIVE, 0)],
        dtypes=FLOATS,
        tolerance=4,
    ),
    *(
        Row(
            name,
            call(WHOLE, WHOLE),
            bad=[call(WHOLE, T(4, dtype=torch.float32))],
            dtypes=INTEGERS,
            grad=False,
        )
        for name in ("gcd", "lcm")
    ),
    Row("ldexp", call(ANY, T(4)), call(ANY, T(4, low=0, high=5, dtype=torch.int32)), dtypes=FLOATS),
    Row("frexp", call(T(3, 4, low=-90, high=90)), dtypes=FLOATS),
    Row("nextafter", call(ANY, T(4)), dtypes=FLOATS, tolerance=0),
    Row(
        lambda lib, x: lib.nextafter(x[:, None], x),
        call(EDGES),
        name="nextafter_edges",
        dtypes=FLOATS,
        tolerance=0,
        grad=False,
    ),
]
