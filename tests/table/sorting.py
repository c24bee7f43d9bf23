from math import inf, nan

from tests.harness import Index, Row, T, Values, call

AWKWARD = Values([[0.0, nan, -0.0, 2.0, -inf], [2.0, inf, 2.0, nan, nan]])
SORTS = [
    call(T(3, 5), stable=True),
    call(T(2, 3, 4, 5), dim=1, descending=True, stable=True),
    call(AWKWARD, stable=True),
    call(AWKWARD, descending=True, stable=True),
]
REPEATS = [
    call(Index(4, 5, high=4)),
    call(Index(4, 5, high=3), return_inverse=True, return_counts=True),
    call(Index(9, 2, high=2), return_inverse=True, return_counts=True, dim=0),
    call(Values([[1.0, 1.0, 2.0], [3.0, 3.0, 0.0]], grad=False), return_counts=True, dim=1),
]


def distinct(*shape):
    return T(*shape, distinct=True)


ROWS = [
    Row("sort", *SORTS, bad=[call(T(3), 1)]),
    Row("argsort", *SORTS),
    Row("msort", call(distinct(4, 3))),
    Row(
        "topk",
        call(distinct(3, 6), 2),
        call(distinct(5, 2, 3), 3, 0, False),
        call(distinct(4), 0),
        bad=[call(T(3), 4), call(T(3), -1), call(T(3), 1, 1)],
        kernel=True,
    ),
    Row(
        "kthvalue",
        call(distinct(3, 6), 2),
        call(distinct(5, 2, 3), 5, 0, True),
        bad=[call(T(3), 0), call(T(3), 4)],
        kernel=True,
    ),
    Row(
        "median",
        call(distinct(3, 4)),
        call(distinct(3, 4), 1),
        call(distinct(5, 2, 3), 0, True),
        call(Values([[1.0, nan, 3.0], [4.0, 6.0, 5.0]]), 1),
        kernel=True,
    ),
    Row("unique", *REPEATS, grad=False, dynamic=True),
    Row("unique_consecutive", *REPEATS, grad=False, dynamic=True),
]
