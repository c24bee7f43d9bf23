from tests.harness import Row, T, call

RANK_ERROR = {"scalar": "a wrong rank is a RuntimeError; PyTorch trips on an IndexError first"}

ROWS = [
    Row(
        "matmul",
        call(T(3, 4), T(4, 5)),
        call(T(4), T(4)),
        call(T(4), T(2, 4, 3)),
        call(T(2, 3, 4), T(4)),
        call(T(2, 3, 4), T(4, 5)),
        call(T(3, 4), T(2, 4, 5)),
        call(T(2, 1, 3, 4), T(3, 4, 2)),
        call(T(3, 0), T(0, 2)),
        bad=[call(T(2, 3), T(4, 5)), call(T(), T(3)), call(T(2, 3, 4), T(3, 4, 5))],
        kernel=True,
    ),
    Row(lambda lib, a, b: a @ b, call(T(3, 4), T(4, 5)), name="matmul_symbol"),
    Row("mm", call(T(3, 4), T(4, 5)), bad=[call(T(2, 3, 4), T(4, 5))]),
    Row("bmm", call(T(2, 3, 4), T(2, 4, 5)), bad=[call(T(1, 3, 4), T(2, 4, 5))]),
    Row("mv", call(T(3, 4), T(4)), bad=[call(T(3, 4), T(4, 1))], skip=RANK_ERROR),
    Row("dot", call(T(4), T(4)), bad=[call(T(4), T(3))]),
    Row("vdot", call(T(4), T(4)), bad=[call(T(4, 1), T(4))]),
    Row("outer", call(T(3), T(4)), bad=[call(T(3, 1), T(4))]),
    Row(
        "addmm",
        call(T(3, 5), T(3, 4), T(4, 5), beta=2, alpha=3),
        call(T(5), T(3, 4), T(4, 5)),
        call(T(3, 1), T(3, 4), T(4, 5), beta=0),
        bad=[call(T(4), T(3, 4), T(4, 5))],
    ),
    Row("addmv", call(T(3), T(3, 4), T(4), beta=2, alpha=3)),
    Row("baddbmm", call(T(2, 3, 5), T(2, 3, 4), T(2, 4, 5), beta=2, alpha=3), skip=RANK_ERROR),
    Row(
        "addbmm",
        call(T(3, 5), T(2, 3, 4), T(2, 4, 5), beta=2, alpha=3),
        bad=[call(T(3, 5), T(2, 3, 4), T(3, 4, 5))],
        skip=RANK_ERROR,
    ),
    Row(
        "nn.functional.linear",
        call(T(3, 4), T(5, 4), T(5)),
        call(T(2, 3, 4), T(5, 4)),
        call(T(4), T(5, 4), T(5)),
        call(T(3, 4), T(4)),
        call(T(3, 4), T(5, 4), T(3, 1)),
        bad=[call(T(3, 4), T(4, 5)), call(T(3, 4), T(5, 4), T(4))],
        kernel=True,
    ),
]
