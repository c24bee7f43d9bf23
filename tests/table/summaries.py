from math import nan

import torch

from tests.harness import FLOATS, REALS, Index, Row, T, Values, call


def ints(values):
    return Values(values, dtype=torch.int64)


def distinct(*shape):
    return T(*shape, distinct=True)


def each_way(reductions, *args):
    return [call(*args, how, include_self=own) for how in reductions for own in (True, False)]


FOLDS = ("prod", "mean", "amax", "amin")
SMALL = {"low": 1, "high": 3}
SINGLE_AND_DOUBLE = (torch.float32, torch.float64)
EDGES = Values([-2.0, -0.5, 0.0, 1.0, 4.0], grad=False)
ON_EDGES = Values([0.0, 1.0, 1.0, 2.5, 4.0, -7.0, 9.0], grad=False)
COORDINATES = Values([0.0, 1.0, 3.0, 7.0])
AREAS = [
    call(T(3, 4)),
    call(T(3, 4), dx=0.5, dim=0),
    call(T(3, 4), COORDINATES),
    call(T(2, 3, 4), T(3, 4), dim=1),
]
BAD_AREAS = [call(T(3, 4), T(3)), call(T(4), T(4), dx=2), call(T(4), dx=1j)]

ROWS = [
    Row(
        "scatter_reduce",
        *each_way(
            ("sum", *FOLDS), T(4, 3, **SMALL), 0, Index(5, 2, high=4), T(5, 2, low=3, high=5)
        ),
        call(T(4, 3), 1, Index(2, 2, high=3), T(6, 3), "amax"),
        bad=[
            call(T(3), 0, ints([0, 1]), T(2), "add"),
            call(T(3), 0, ints([0, 3]), T(2), "amax", include_self=False),
        ],
        covers=["scatter_reduce_"],
        kernel=True,
    ),
    Row(
        lambda lib, x, ids, src: x.scatter_reduce(0, ids[:, None].expand_as(src), src, "mean"),
        call(T(4, 3), Index(6, high=4), T(6, 3)),
        name="mean_of_rows",
        dtypes=FLOATS,
        skip={"scalar": "needs a vector of groups"},
    ),
    Row(
        lambda lib, x, ids, src, how: x.scatter_reduce(0, ids, src, how),
        call(
            Values([2.0, 0.0, 3.0]),
            ints([0, 0, 1, 2, 2]),
            Values([0.0, 5.0, 4.0, 0.0, 0.0]),
            "prod",
        ),
        call(
            Values([2.0, 0.0, 3.0]),
            ints([0, 0, 1, 2, 2]),
            Values([2.0, 2.0, 4.0, 5.0, 5.0]),
            "amax",
        ),
        name="zeros_and_ties",
        dtypes=FLOATS,
        grad=1,
    ),
    Row(
        "index_reduce",
        *each_way(FOLDS, T(2, 4, **SMALL), 1, Index(5, high=4), T(2, 5, low=3, high=5)),
        bad=[
            call(T(3), 0, ints([0, 1]), T(2), "sum"),
            call(T(3), 0, ints([0, 3]), T(2), "prod"),
            call(T(3), 0, ints([0, 1]), T(3), "prod"),
        ],
        dtypes=REALS,
        covers=["index_reduce_"],
        skip={"empty": "an index into nothing is an IndexError"},
    ),
    Row(
        "segment_reduce",
        *(call(distinct(6, 2), how, lengths=ints([2, 0, 4])) for how in ("sum", "mean", "max")),
        call(distinct(6), "min", offsets=ints([0, 2, 6])),
        call(distinct(2, 3), "prod", lengths=ints([[1, 2], [3, 0]]), axis=1, initial=2),
        bad=[call(T(3), "sum"), call(T(3), "sum", lengths=ints([1, 1]))],
        dtypes=FLOATS,
        grad=1,
        skip=dict.fromkeys(("layouts", "empty", "scalar"), "PyTorch reads out of bounds"),
    ),
    Row(
        "bincount",
        call(Index(20, high=6)),
        call(Index(8, high=4), T(8, grad=False), minlength=7),
        bad=[call(ints([1, -1])), call(ints([[1]])), call(T(3)), call(ints([1]), T(2))],
        dtypes=REALS,
        grad=False,
        dynamic=True,
    ),
    Row(
        "histc",
        call(T(5, 6), 4),
        call(ON_EDGES, 4, 0, 4),
        call(Values([nan, 1.0, 3.0]), 2, 0, 4),
        call(Values([1e30, 1e30], dtype=torch.float32), 3),
        bad=[call(T(3), 0), call(T(3), 2, 1, 0), call(Values([nan, 1.0]))],
        dtypes=FLOATS,
        grad=False,
        kernel=True,
    ),
    Row(
        "histogram",
        call(T(5, 6), 4),
        call(ON_EDGES, 4, range=(0, 4)),
        call(ON_EDGES, EDGES, weight=T(7, low=1, high=2), density=True),
        bad=[call(T(3), 0), call(T(3), 2, range=(1, 0)), call(T(3), 2, weight=T(2))],
        dtypes=SINGLE_AND_DOUBLE,
        grad=False,
    ),
    Row(
        "histogramdd",
        call(T(9, 2), 3),
        call(T(3, 4, 2), [2, 3], range=[-2, 2, -3, 1], weight=T(3, 4)),
        call(T(20, 2, low=-1, high=1), [EDGES, EDGES], density=True),
        bad=[call(T(3), 2), call(T(3, 2), [2, 2, 2])],
        skip={
            "aliasing": "given edges are copied",
            "strides": "and so become dense",
            "scalar": "a RuntimeError, as for a vector",
        },
        dtypes=SINGLE_AND_DOUBLE,
        grad=False,
    ),
    Row(
        "cov",
        call(T(3, 6)),
        call(T(5), correction=0),
        call(T(2, 4), fweights=ints([1, 2, 0, 3]), aweights=T(4, dtype=torch.float64, **SMALL)),
        bad=[call(T(2, 2, 2)), call(T(2, 2), fweights=T(2)), call(T(2), fweights=ints([2, -1]))],
        tolerance=4,
    ),
    Row("corrcoef", call(T(3, 6)), bad=[call(T(2, 2, 2))], tolerance=4),
    Row(
        "gradient",
        call(T(3, 4)),
        call(T(3, 4), spacing=[2, 0.5], edge_order=2),
        call(T(3, 4), spacing=[COORDINATES], dim=1),
        call(T(4), spacing=[COORDINATES], edge_order=2),
        bad=[call(T(1)), call(T(4), edge_order=3), call(T(4), spacing=[1, 2])],
        tolerance=4,
    ),
    Row("trapezoid", *AREAS, bad=BAD_AREAS),
    Row("cumulative_trapezoid", *AREAS, bad=BAD_AREAS),
]
