import torch

from tests.harness import COMPLEXES, FLOATS, Row, T, Values, call

INEXACT = FLOATS + COMPLEXES


def offsets(*ends):
    return Values(ends, dtype=torch.int32)


ROWS = [
    Row(
        "einsum",
        call("ij,jk->ki", T(3, 4), T(4, 5)),
        call("bjhd,bihd->bhij", T(2, 3, 4, 5), T(2, 6, 4, 5)),
        call("...ij, ...jk", T(2, 1, 3, 4), T(5, 4, 2)),
        call("iji->ij", T(3, 4, 3)),
        call("ii", T(3, 3)),
        call("aB", [T(2, 3)]),
        call("i,j->ji", T(3), T(4)),
        call("ij,ij->i", T(3, 4), T(3, 1)),
        call("ij,jk,kl,l->i", T(2, 3), T(3, 4), T(4, 5), T(5)),
        call(T(3, 4), [0, 1], T(2, 4), [..., 1], [..., 0]),
        bad=[
            call("ij,jk", T(2, 3), T(4, 5)),
            call("ii", T(1, 3)),
            call("i->j", T(3)),
            call("i->ii", T(3)),
            call("i,j", T(3)),
            call("i.", T(3, 3)),
            call("ij...", T(3)),
            call("i", 3),
            call("i"),
            call(T(3), [52]),
            call("i,i", T(3), T(3, dtype=torch.float64)),
        ],
    ),
    Row(
        "tensordot",
        call(T(2, 3, 4), T(3, 4, 5)),
        call(T(3, 4, 5), T(4, 3, 2), dims=([1, 0], [0, 1])),
        call(T(3, 4), T(1, 2), 1),
        call(T(3), T(2), 0),
        bad=[call(T(3, 4), T(4), 3), call(T(3, 4), T(3), 1), call(T(3, 4), T(4), ([0, 1], [0]))],
        skip={"rejected_dtypes": "bool works where nothing is summed", "scalar": "RuntimeError"},
    ),
    Row("inner", call(T(2, 3, 4), T(5, 4)), call(T(), T(3)), bad=[call(T(3), T(1))]),
    Row(
        "kron",
        call(T(2, 3), T(4, 2)),
        call(T(3), T(2, 2, 2)),
        skip={"layouts": "PyTorch fails on a transposed operand"},
    ),
    Row(
        "addr",
        call(T(3, 4), T(3), T(4), beta=2, alpha=3),
        call(T(3, 4), T(3), T(4), alpha=2),
        call(T(4), T(3), T(4), beta=0),
        bad=[call(T(3, 4), T(3, 1), T(4)), call(T(3, 4), T(3), T(4), beta=True)],
        skip={"strides": "the result is always row-major"},
    ),
    Row(
        "bilinear",
        call(T(2, 6, 3), T(2, 6, 4), T(5, 3, 4), T(5)),
        call(T(3), T(4), T(5, 3, 4)),
        bad=[call(T(2, 3), T(1, 4), T(5, 3, 4)), call(T(3), T(4), T(5, 3, 4), T(1))],
        dtypes=INEXACT,
        skip={"scalar": "a wrong rank is a RuntimeError", "empty": "PyTorch fails on no features"},
    ),
    Row("cross", call(T(3, 3), T(3, 3)), call(T(2, 3), T(1, 3), 1), bad=[call(T(2), T(2))]),
    Row("linalg.cross", call(T(2, 1, 3), T(1, 4, 3)), bad=[call(T(3), T(2, 3))]),
    Row("linalg.vecdot", call(T(2, 3), T(3)), call(T(4, 3), T(4, 1), dim=0)),
    Row(
        "linalg.multi_dot",
        call([T(3), T(3, 4), T(4, 5), T(5, 2)]),
        call([T(2, 3), T(3)]),
        bad=[call([T(3, 3)]), call([T(3, 3), T(3), T(3, 3)]), call([T(2, 3), T(2, 3)])],
    ),
    Row("chain_matmul", call(T(2, 3), T(3, 4), T(4, 5)), call(T(2, 3)), bad=[call(T(3), T(3))]),
    Row(
        "nn.functional.grouped_mm",
        call(T(2, 4, 8), T(2, 8, 8)),
        call(T(6, 8), T(3, 8, 8), offs=offsets(2, 2, 6)),
        call(T(2, 4, 8), T(8, 16), offs=offsets(8, 16)),
        call(T(4, 16), T(16, 8), offs=offsets(8, 16)),
        bad=[call(T(6, 8), T(2, 8, 8)), call(T(6, 8), T(3, 8, 8), offs=offsets(2, 6))],
        dtypes=[torch.float16, torch.bfloat16, torch.float32],
        grad=1,
        dynamic=True,
        skip=dict.fromkeys(("layouts", "empty", "scalar"), "PyTorch wants aligned strides"),
    ),
]
