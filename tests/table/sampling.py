import functools

import torch

from tests import harness
from tests.harness import FLOATS, REALS, T, Values, call

Row = functools.partial(harness.Row, random=True)

SIZES = [call(3), call(5, 7), call((4, 8), dtype=torch.float64), call(9, dtype=torch.complex64)]
BAD_SIZES = [call(-1), call(3, dtype=torch.int64)]
STRIDED_OUT = {"out": "PyTorch draws other numbers for an `out` with gaps, and we the usual ones"}
SAME_TENSOR = {"empty": "with nothing to drop, we return the input and PyTorch a view of it"}
LIKE = [call(T(3, 4)), call(T(2, 3, 4, 5))]
CHANCES = T(2, 3, 4, 5, low=0, high=1)
WEIGHTS = T(3, 9, low=0.1, high=2)
RATES, COUNTS = T(9, 6, low=0, high=40), Values([[0.0, 1.0, 7.0, 30.0, 100.0, 4000.0]] * 9)
REJECTING = {
    "dtypes": (torch.float64,),
    "tolerance": 1e4,
    "skip": {"reference": "it leaves rejection sampling to NumPy, which has another stream"},
}
FITTED = {"dtypes": (torch.float32,), "tolerance": 1e3, "grad": False}  # PyTorch's is good to 1%

ROWS = [
    Row("rand", *SIZES, call(0), bad=BAD_SIZES, grad=False),
    Row("randn", *SIZES, call(0), bad=BAD_SIZES, grad=False, skip=STRIDED_OUT),
    *(Row(name, *LIKE, grad=False) for name in ("rand_like", "randn_like")),
    Row(
        "randint",
        call(10, (3, 4)),
        call(-5, 2**40, (7,)),
        call(3, size=(5,), dtype=torch.float32),
        call(low=2, high=9, size=()),
        call(high=2, size=(9,), dtype=torch.bool),
        bad=[call(3, 3, (2,)), call(3, 2), call(300, (2,), dtype=torch.uint8), call(2.5, (2,))],
        grad=False,
    ),
    Row("randint_like", call(T(3, 4), 2), call(T(3, 4), 3, 9), dtypes=REALS, grad=False),
    Row(
        "randperm",
        *(call(n) for n in (0, 1, 9, 700)),
        call(9, dtype=torch.float16),
        bad=[call(-1), call(300, dtype=torch.uint8), call(3000, dtype=torch.float16)],
        grad=False,
    ),
    Row(
        "uniform_",
        *LIKE,
        call(T(3, 4), -2, 0.5),
        call(T(3), **{"from": 1, "to": 2}),
        bad=[call(T(3), 1, 0), call(T(3), -3e38, 3e38), call(T(3), generator=1)],
    ),
    Row("normal_", *LIKE, call(T(5, 7), 2, 0.5), bad=[call(T(3), 0, -1)]),
    Row(
        "random_",
        call(T(3, 4)),
        call(T(3, 4), 2),
        call(T(3, 4), 3, 9),
        call(T(3, 4), 1, None),
        bad=[call(T(3), 4, 4)],
        dtypes=REALS,
    ),
    Row("exponential_", *LIKE, call(T(3), 2.5), bad=[call(T(3), 0)]),
    Row("cauchy_", *LIKE, call(T(3), 1, 0.5), bad=[call(T(3), 0, 0)]),
    Row("log_normal_", *LIKE, call(T(5, 7), 0, 0.5), bad=[call(T(3), 0, 0)]),
    Row("geometric_", call(T(3, 4), 0.3), bad=[call(T(3), 0), call(T(3), 1)], dtypes=REALS),
    Row("poisson", call(RATES), bad=[call(Values([-1.0]))], **REJECTING),
    Row("binomial", call(COUNTS, T(9, 6, low=0, high=1)), grad=False, **REJECTING),
    Row("_standard_gamma", call(T(9, 6, low=0.3, high=4)), grad=False, **REJECTING),
    Row("_sample_dirichlet", call(T(9, 6, low=0.3, high=4)), grad=False, **REJECTING),
    Row("_standard_gamma_grad", call(T(3, 4, low=0.2), T(3, 4, low=0.2)), **FITTED),
    Row(
        "_dirichlet_grad",
        call(T(3, 4, low=0.1, high=0.9), T(3, 4, low=0.5, high=2), T(3, 4, low=3, high=5)),
        **FITTED,
    ),
    Row(
        "bernoulli_",
        *LIKE,
        call(T(3, 4), 0.2),
        call(T(3, 4), T(4, low=0, high=1, dtype=torch.float32)),
        bad=[call(T(3), 1.5), call(T(2), Values([0.5, 2.0])), call(T(3), T(2, low=0, high=1))],
    ),
    Row(
        "bernoulli",
        call(CHANCES),
        bad=[call(Values([0.5, float("nan")]))],
        skip={"in_place": "bernoulli_ does not take its probabilities from the tensor"},
    ),
    Row(
        "normal",
        call(T(3, 4), 2.0),
        call(1.0, T(5, 7, low=0.1)),
        call(T(5, 1), T(7, low=0.1)),
        call(1.0, 2.0, (5, 7)),
        bad=[call(T(3), -1.0), call(T(2), Values([1.0, -1.0])), call(0.0, 1.0), call(T(2), T(3))],
        dtypes=FLOATS,
        skip=STRIDED_OUT,
    ),
    Row(
        "multinomial",
        call(WEIGHTS, 1),
        call(WEIGHTS, 4),
        call(WEIGHTS, 20, True),
        call(T(9, low=0.1), 5, replacement=True),
        bad=[
            call(WEIGHTS, 10),
            call(WEIGHTS, 0),
            call(T(2, 2, 2, low=0.1), 1),
            *(call(Values([1.0, weight]), 1) for weight in (-1.0, float("inf"), float("nan"))),
            call(Values([0.0, 0.0]), 2, True),
        ],
        dtypes=FLOATS,
        grad=False,
    ),
    Row(
        "nn.functional.dropout",
        *LIKE,
        *(call(T(3, 4), p) for p in (0.0, 0.1, 1.0)),
        call(T(3, 4), training=False),
        bad=[call(T(3), 1.5), call(T(3), -0.1, training=False)],
        dtypes=FLOATS,
        kernel=True,
    ),
    Row(
        lambda lib, x: lib.nn.functional.dropout(x.clone(), 0.3, inplace=True),
        *LIKE,
        name="dropout_in_place",
        dtypes=FLOATS,
    ),
    Row("dropout", call(T(3, 4), 0.3, True), bad=[call(T(3), 2.0, True)], dtypes=FLOATS),
    Row(
        "nn.functional.dropout1d",
        call(T(5, 4)),
        call(T(3, 5, 4), 0.3),
        bad=[call(T(3))],
        skip=SAME_TENSOR,
        dtypes=FLOATS,
    ),
    Row("nn.functional.dropout2d", call(T(2, 3, 4, 5), 0.3), dtypes=FLOATS),
    Row(
        "nn.functional.dropout3d",
        call(T(5, 2, 3, 2)),
        call(T(2, 5, 2, 3, 2)),
        dtypes=FLOATS,
        skip=SAME_TENSOR,
    ),
]
