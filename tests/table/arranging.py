import torch

from tests.harness import COMPLEXES, FLOATS, Index, Mask, Row, T, Values, call

RETURNS_OUT = {"out": "we return it, and PyTorch returns None"}

ROWS = [
    Row("alias_copy", call(T(2, 3))),
    Row("detach_copy", call(T(2, 3)), grad=False),
    Row("as_strided_copy", call(T(3, 4), (2, 2), (1, 3), 1)),
    Row("diagonal_copy", call(T(3, 4, 2), 1, 0, 1)),
    Row("expand_copy", call(T(3, 1), (2, 3, 4)), bad=[call(T(3), (4,))]),
    Row(
        "narrow_copy",
        call(T(3, 4), 1, 1, 2),
        bad=[call(T(3), 0, 2, 2)],
        skip={"out": "PyTorch ignores its strides"},
    ),
    Row("permute_copy", call(T(2, 3, 4), (2, 0, 1))),
    Row("select_copy", call(T(3, 4), 1, -1)),
    Row("slice_copy", call(T(3, 6), 1, 1, 5, 2), bad=[call(T(3), 0, 0, 2, 0)]),
    Row("squeeze_copy", call(T(1, 3, 1)), call(T(1, 3, 1), 2)),
    Row("t_copy", call(T(2, 3))),
    Row("transpose_copy", call(T(2, 3, 4), 0, 2)),
    Row("unfold_copy", call(T(2, 6), 1, 3, 2)),
    Row("unsqueeze_copy", call(T(2, 3), 1)),
    Row("view_as_complex_copy", call(T(3, 2)), dtypes=(torch.float32, torch.float64), grad=False),
    Row("view_as_real_copy", call(T(3, 2)), dtypes=COMPLEXES),
    Row("view_copy", call(T(2, 6), (3, -1)), bad=[call(T(3), (2,))]),
    Row("split_copy", call(T(5, 2), 2), skip=RETURNS_OUT),
    Row("split_with_sizes_copy", call(T(2, 5), [1, 4], 1), skip=RETURNS_OUT),
    Row("unbind_copy", call(T(2, 3), 1), skip=RETURNS_OUT),
    Row("unsafe_split_with_sizes", call(T(2, 5), [1, 4], 1), bad=[call(T(3), [1, 1])]),
    Row("unsafe_split", call(T(5, 2), 2)),
    Row("unsafe_chunk", call(T(2, 5), 3, 1)),
    Row(
        lambda lib, x: [gate.sigmoid_() for gate in (x * 2).unsafe_chunk(2, -1)],
        call(T(3, 4)),
        name="writes_to_unsafe_pieces",
        dtypes=FLOATS,
    ),
    Row(
        "unravel_index",
        call(Index(2, 3, high=24), (2, 3, 4)),
        call(Index(4, low=-9, high=9), 5),
        bad=[call(T(3), (2, 3)), call(Index(3, high=2), (-2, 3))],
        grad=False,
        skip={"strides": "each index has memory of its own"},
    ),
    Row(
        "put",
        call(T(3, 4), Index(5, high=12, unique=True), T(5)),
        call(T(3, 4), Index(2, 4, low=-12, high=12), T(8), accumulate=True),
        bad=[call(T(3), Index(2, high=3), T(3)), call(T(3), Values([3], dtype=torch.int64), T(1))],
        covers=["put_"],
    ),
    Row(
        "nonzero_static",
        call(Mask(3, 4), size=14, fill_value=-5),
        call(Values([[0, 2, 0], [1, 0, 3]]), size=2),
        bad=[call(T(3), size=-1)],
        grad=False,
        kernel=True,
    ),
    Row(
        "as_strided_scatter",
        call(T(3, 4), T(2, 2), (2, 2), (1, 3), 1),
        grad=False,  # PyTorch's is wrong; see operators/test_gather_and_scatter.py
        bad=[call(T(3, 4), T(3), (2,), (1,))],
    ),
    Row(
        "block_diag", call(T(), T(2, 3), T(2), T(1, 2, dtype=torch.float64)), bad=[call(T(1, 1, 1))]
    ),
    Row("diagflat", call(T(2, 2)), call(T(3), -1)),
    Row(
        lambda lib, x, *args: x.clone().fill_diagonal_(*args),
        call(T(3, 4), 5),
        call(T(10, 3, layout="contiguous"), 2, True),
        call(T(2, 2, 2), 1),
        bad=[call(T(3), 1), call(T(2, 3, 2), 1)],
        name="fill_diagonal_",
        covers=["fill_diagonal_"],
    ),
    Row("cartesian_prod", call(T(2), T(3), T(2)), call(T(3)), bad=[call(T(2, 2)), call()]),
    Row(
        "combinations",
        call(T(4)),
        call(T(5), 3),
        call(T(3), 3, True),
        call(T(2), 3),
        bad=[call(T(2, 2)), call(T(3), -1)],
    ),
    Row(
        "renorm",
        call(T(3, 4), 2, 0, 1.5),
        call(T(2, 3, 4), 1, -1, 4),
        bad=[call(T(3), 2, 0, 1), call(T(3, 4), 0, 0, 1), call(T(3, 4), 2, 0, -1)],
        dtypes=FLOATS + COMPLEXES,
    ),
]
