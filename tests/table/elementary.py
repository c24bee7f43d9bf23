"""Powers, exponentials, logarithms and trigonometry."""

from math import inf, nan

import torch

from tests.harness import FLOATS, INTEGERS, Row, T, Values, call

ANY, POSITIVE = T(3, 4), T(3, 4, low=0.5, high=4)
INSIDE_ONE = T(3, 4, low=-0.9, high=0.9)
SPECIAL = Values([0.0, -0.0, 1.0, -1.0, 2.0, -2.0, 1e-20, inf, -inf, nan], grad=False)
DOMAINS = {
    **dict.fromkeys(
        [
            "square",
            "exp",
            "exp2",
            "expm1",
            "erf",
            "erfc",
            "sin",
            "cos",
            "sinh",
            "cosh",
            "atan",
            "asinh",
        ],
        ANY,
    ),
    **dict.fromkeys(["sqrt", "rsqrt", "log", "log2", "log10", "log1p"], POSITIVE),
    **dict.fromkeys(["tan", "asin", "acos", "atanh", "erfinv"], INSIDE_ONE),
    "acosh": T(3, 4, low=1.5, high=4),
}

ROWS = [
    *(Row(name, call(domain)) for name, domain in DOMAINS.items()),
    *(
        Row(name, call(SPECIAL), dtypes=FLOATS[2:], grad=False, name=f"{name}_special")
        for name in (*DOMAINS, "logit")
    ),
    Row(
        "pow",
        call(POSITIVE, T(4, low=0, high=3)),
        call(2, T(4, low=0)),
        *(call(POSITIVE, exponent) for exponent in (0, 1, 2, 3, 4, 2.0, 0.5, -0.5, -1, -2, 1.7)),
        bad=[call(T(3, dtype=torch.int64), -1), call(T(3), T(4))],
    ),
    Row(
        "pow",
        call(Values([0.0, 0.0, 0.0, 2.0]), Values([0.0, 1.0, 2.0, 0.0])),
        dtypes=FLOATS,
        grad=1,
        name="pow_of_zero",
    ),
    Row(
        "pow",
        call(Values([1, -1, -1, 2, 0, 3]), Values([-3, -3, -2, -1, -1, 4])),
        dtypes=INTEGERS[1:],
        grad=False,
        name="pow_negative_integers",
    ),
    Row("logaddexp", call(ANY, T(4))),
    Row(
        "logaddexp",
        call(Values([inf, -inf, inf, 1e4, nan, 0.0]), Values([inf, -inf, -inf, 1e4, 0.0, nan])),
        dtypes=FLOATS,
        grad=False,
        name="logaddexp_special",
    ),
    Row("xlogy", call(T(4), POSITIVE), call(2, POSITIVE), call(ANY, 3)),
    Row(
        "xlogy",
        call(Values([0.0, 0.0, 0.0, 0.0, 1.0]), Values([0.0, -1.0, nan, 2.0, 0.0])),
        dtypes=FLOATS,
        grad=1,
        name="xlogy_of_zero",
    ),
    Row("logit", call(T(3, 4, low=0.1, high=0.9)), call(T(3, 4, low=-0.5, high=1.5), 0.2)),
    Row("atan2", call(ANY, T(4, nonzero=True))),
    Row("hypot", call(ANY, T(4, nonzero=True))),
]
