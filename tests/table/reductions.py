from math import inf, nan

import torch

from tests.harness import FLOATS, Mask, Row, T, Values, call

HOLES = Values([[1.0, nan, 3.0], [4.0, 5.0, -6.0]])
TIES = Values([[1.0, 3.0, 3.0], [-2.0, -2.0, 0.0]])
ZEROS = Values([[2.0, 0.0, 3.0, 4.0], [0.0, 5.0, 0.0, 2.0], [1.0, 2.0, 3.0, 4.0]])
BAD_DIMS = [call(T(3, 4), 2), call(T(3, 4), (0, -2)), call(T(3, 4), 0, 1), call(T(3), "0")]


def along_many(**options):
    return [
        call(T(3, 4, **options)),
        call(T(3, 4, **options), -1),
        call(T(2, 3, 4, 5, **options), (0, 2), keepdim=True),
        call(T(2, 3, 4, **options), dim=[2, 0]),
    ]


def along_one(**options):
    return [
        call(T(3, 4, **options)),
        call(T(3, 4, **options), 0),
        call(T(2, 3, 4, 5, **options), dim=-1, keepdim=True),
    ]


WIDENED = call(T(3, 4), 1, dtype=torch.float64)
SPREADS = [*along_many(), call(T(3, 4), False), call(T(3, 4), 1, False, True)]
SPREADS += [call(T(3, 5), 1, correction=2)]
EMPTY_CHOICES = [call(T(0, 3)), call(T(0, 3), 0), call(T(3, 4), 2)]

ROWS = [
    Row("sum", *along_many(), call(T(3, 4), ()), bad=BAD_DIMS),
    Row("sum", WIDENED, call(T(5), dtype=torch.float16), name="sum_as", dtypes=FLOATS, grad=False),
    Row(
        "sum_to_size",
        call(T(2, 3, 4), 3, 1),
        call(T(3, 4), ()),
        call(T(3, 4), (3, 4)),
        bad=[call(T(3, 4), 2, 4), call(T(4), 1, 4)],
        kernel=True,
    ),
    Row("mean", *along_many(), bad=BAD_DIMS, kernel=True),
    Row("nansum", *along_many(), call(HOLES, 1)),
    Row("nanmean", *along_many(), call(HOLES, 1), dtypes=FLOATS),
    Row("prod", *along_one(low=-2, high=2), call(ZEROS, 1), call(ZEROS)),
    *(
        Row(name, *along_many(), call(ZEROS, 0), call(Mask(3, 4), 1), call(ZEROS, ()), bad=BAD_DIMS)
        for name in ("any", "all")
    ),
    Row("count_nonzero", call(ZEROS), call(ZEROS, 1), call(T(2, 3, 4), (0, 2))),
    *(
        Row(name, *along_many(distinct=True), call(TIES, 1), bad=EMPTY_CHOICES)
        for name in ("amax", "amin")
    ),
    Row("aminmax", call(T(3, 4)), call(T(3, 4), dim=0, keepdim=True), grad=False),
    *(
        Row(name, *along_one(), call(TIES, 1), call(HOLES, 1), bad=EMPTY_CHOICES)
        for name in ("argmax", "argmin")
    ),
    *(
        Row(name, *along_one(), call(TIES), call(TIES, 1), call(T(3, 4), T(4)), kernel=True)
        for name in ("max", "min")
    ),
    *(Row(name, *SPREADS, kernel=True) for name in ("var", "std")),
    *(Row(name, *SPREADS[1:4]) for name in ("var_mean", "std_mean")),
    Row("logsumexp", *along_many()[1:], call(Values([[-inf, 1.0], [900.0, 901.0]]), 1)),
    Row(
        "norm",
        call(T(3, 4)),
        call(T(2, 3, 4), "fro", (0, 2), True),
        *(call(T(3, 4, nonzero=True), p, 1) for p in (0, 0.5, 1, 2, 3, -1.5, inf, -inf)),
        bad=[call(T(3), "max"), call(T(3, 0), inf, 1), call(T(3), dtype=torch.int64)],
        kernel=True,
    ),
    Row("dist", call(T(3, 4), T(4)), call(T(3, 4), T(3, 4), 3)),
    Row("nn.functional.normalize", call(T(3, 4)), call(T(2, 3, 4), 1, (0, 2), eps=0.1)),
    Row(
        "cosine_similarity",
        call(T(3, 4), T(3, 4)),
        call(T(2, 3, 4), T(3, 1), dim=-1),
        bad=[call(T(3, 4), T(3, 5)), call(T(3, 4), T(3, 4), eps=-1.0)],
    ),
    Row("cumsum", call(T(3, 4), 0), call(T(2, 3, 4, 5), -1), bad=[call(T(3), 1)]),
    Row("cumprod", call(T(3, 5, low=-2, high=2), 1), call(ZEROS, 0), call(ZEROS, 1)),
    Row(
        "diff",
        call(T(3, 5)),
        call(T(4, 3), 2, 0, T(1, 3), T(2, 3)),
        call(T(3), n=5),
        bad=[call(T(3), -1), call(T(3, 4), prepend=T(2, 1))],
    ),
]
