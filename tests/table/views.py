"""Views, and the copies that replace one part of a tensor."""

import torch

from tests.harness import COMPLEXES, Row, T, call

DENSE = {"strides": "PyTorch copies the gaps of a sliced input too"}


def assign_part(part):
    def run(lib, x, value):
        result = x.clone()
        setattr(result, part, value)
        return result

    return run


def retyped(lib, x, name):
    return x.view(getattr(lib, name))


ROWS = [
    Row(
        "view",
        call(T(2, 3, 4), 6, -1),
        call(T(2, 1, 4), (2, 2, 1, 2)),
        call(T(1), ()),
        bad=[call(T(6), 4), call(T(6), -1, -1), call(T(0, 2), 0, -1), call(T(6), 2.0, 3)],
    ),
    Row(
        lambda lib, x: retyped(lib, x, "int16"),
        call(T(3, 4, dtype=torch.int32)),
        call(T(3, 4, dtype=torch.uint8)),
        bad=[call(T(3, 3, dtype=torch.uint8)), call(T(dtype=torch.int32))],
        name="view_dtype",
        grad=False,
    ),
    Row("view_as", call(T(2, 6), T(3, 4, grad=False))),
    Row("reshape", call(T(2, 3, 4), (4, -1)), call(T(2, 3, 4, 5), (6, 20)), bad=[call(T(6), (4,))]),
    Row("reshape_as", call(T(2, 6), T(3, 4, grad=False))),
    Row(
        "flatten",
        call(T(2, 3, 4)),
        call(T(2, 3, 4, 5), 1, 2),
        call(T(2, 3), 1),
        bad=[call(T(2, 3), 1, 0), call(T(2, 3), 2)],
    ),
    Row("unflatten", call(T(2, 6), 1, (2, -1)), bad=[call(T(6), 0, (4, 2)), call(T(6), 0, ())]),
    Row("ravel", call(T(2, 3)), call(T(4))),
    Row(
        "squeeze",
        call(T(1, 3, 1)),
        call(T(1, 3, 1), -1),
        call(T(1, 3, 1), (0, 1)),
        bad=[call(T(1, 3), 2), call(T(1, 3), (0, 0))],
    ),
    Row("unsqueeze", call(T(2, 3), 1), call(T(2, 3), -1), bad=[call(T(2), 2)]),
    Row("atleast_1d", call(T()), call(T(2), T())),
    Row("atleast_2d", call(T(3)), call([T(2, 3), T()])),
    Row("atleast_3d", call(T(3)), call(T(2, 3), T())),
    Row("transpose", call(T(2, 3, 4), 0, -1), bad=[call(T(2, 3), 0, 2)]),
    Row("swapaxes", call(T(2, 3, 4), axis0=1, axis1=2)),
    Row("t", call(T(2, 3)), call(T(3)), bad=[call(T(2, 3, 4))]),
    Row("permute", call(T(2, 3, 4), (2, 0, -2)), bad=[call(T(2, 3), (0, 0)), call(T(2, 3), (0,))]),
    Row(
        "movedim",
        call(T(2, 3, 4), 0, -1),
        call(T(2, 3, 4, 5), (3, 0), (1, 2)),
        bad=[call(T(2, 3), (0, 1), (0,)), call(T(2, 3), (0, 0), (0, 1))],
    ),
    Row(lambda lib, x: x.T, call(T(2, 3)), name="T", covers=["T"]),
    Row(lambda lib, x: x.mT, call(T(2, 3, 4)), bad=[call(T(3))], name="mT", covers=["mT"]),
    Row(
        lambda lib, x: (x.H, x.mH, x.adjoint(), lib.adjoint(x)),
        call(T(2, 3)),
        bad=[call(T(3)), call(T(2, 3, 4))],
        name="adjoint",
        covers=["H", "mH", "adjoint"],
        skip={"aliasing": "the conjugate of a complex tensor is a copy"},
    ),
    Row(
        "expand",
        call(T(3, 1), 2, -1, 4),
        call(T(3), (1, 1, 3)),
        bad=[call(T(3), 4), call(T(3), -1, 3), call(T(2, 3), 3)],
    ),
    Row("expand_as", call(T(3, 1), T(2, 3, 4, grad=False))),
    Row("broadcast_to", call(T(3, 1), (2, 3, 4))),
    Row("broadcast_tensors", call(T(3, 1), T(2, 1, 4)), bad=[call(T(2), T(3))]),
    Row(
        lambda lib, x: x.new_zeros(lib.broadcast_shapes(x.shape, (2, 1, 1), 1)),
        call(T(3, 4)),
        bad=[call(T(3, 1, 1))],
        name="broadcast_shapes",
        covers=["broadcast_shapes"],
        grad=False,
    ),
    Row(
        "meshgrid",
        call(T(2), T(3), indexing="ij"),
        call([T(2), T(3), T(4)], indexing="xy"),
        bad=[call(T(2, 2), indexing="ij"), call(T(2), indexing="yx")],
    ),
    Row("select", call(T(2, 3, 4), 1, -1), bad=[call(T(2), 0, 2), call(T(), 0, 0)]),
    Row(
        "narrow",
        call(T(3, 5), 1, 1, 3),
        call(T(3, 5), -1, -2, 2),
        bad=[
            call(T(3), 0, 2, 2),
            call(T(3), 0, 4, 0),
            call(T(3), 0, 0, -1),
            call(T(3), 0, T(dtype=torch.bool), 1),
        ],
    ),
    Row(
        "diagonal",
        call(T(3, 4)),
        call(T(3, 2, 4), -1, 2, 0),
        call(T(3, 4), 7),
        bad=[call(T(3, 3), 0, 1, 1), call(T(3))],
    ),
    Row(
        "unfold",
        call(T(2, 8), 1, 3, 2),
        call(T(8, 2), 0, 2, 3),
        call(T(2, 8), -1, 7, 1),
        bad=[call(T(3), 0, 4, 1), call(T(3), 0, 1, 0)],
    ),
    Row(
        "as_strided",
        call(T(3, 4, layout="contiguous"), (3, 2), (1, 4)),
        call(T(3, 4, layout="contiguous"), (3, 3), (2, 1), 1),
        bad=[call(T(4), (5,), (1,)), call(T(4), (2,), (-1,)), call(T(4), (2,), (1, 1))],
    ),
    Row("view_as_real", call(T(2, 3))),
    Row(
        "view_as_complex", call(T(3, 2)), bad=[call(T(2, 3))], dtypes=(torch.float32, torch.float64)
    ),
    Row("real", call(T(2, 3))),
    Row("imag", call(T(2, 3))),
    Row(
        assign_part("real"),
        call(T(2, 3), T(3, dtype=torch.float64)),
        name="set_real",
        dtypes=(torch.float64, torch.complex128),
    ),
    Row(assign_part("imag"), call(T(2, 3), 2.0), name="set_imag", dtypes=COMPLEXES),
    Row("select_scatter", call(T(2, 3), T(2), 1, -1), bad=[call(T(2, 3), T(3), 1, 0)], skip=DENSE),
    Row(
        "slice_scatter",
        call(T(2, 6), T(2, 2), 1, 1, 5, 2),
        bad=[call(T(4), T(1), 0, 0, 2)],
        skip=DENSE,
    ),
    Row("diagonal_scatter", call(T(3, 4), T(2), 2), bad=[call(T(3, 3), T(2))], skip=DENSE),
]
