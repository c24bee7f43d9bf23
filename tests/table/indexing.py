"""Reading and writing through indices and masks."""

import torch

from tests.harness import FLOATS, Index, Mask, Row, T, Values, call

RANGE_CHECKED = {"empty": "an index into an empty dimension is always an IndexError"}


def ints(*values):
    return Values(list(values), dtype=torch.int64)


def assigned(x, index, value):
    result = x.clone()
    result[index] = value
    return result


ROWS = [
    Row(
        lambda lib, x: (x[1], x[..., None, ::2], x[-1, 1:, 0]),
        call(T(2, 3, 4)),
        name="basic_index",
        covers=["__getitem__"],
    ),
    Row(
        lambda lib, x, i, j: (x[i], x[:, i, j], x[i, :, j], x[0, ..., j]),
        call(T(3, 3, 4), Index(2, 1, low=-3, high=3), Index(5, low=-4, high=4)),
        bad=[call(T(3, 3, 4), ints(0), ints(4)), call(T(3, 3, 4), ints(0, 1), ints(0, 1, 2))],
        name="advanced_index",
        kernel=True,
    ),
    Row(
        lambda lib, x, mask: (x[mask], x[mask[:, 0], 1:]),
        call(T(3, 4, 2), Mask(3, 4)),
        bad=[call(T(3, 4), Mask(3, 3))],
        name="mask_index",
        dynamic=True,
        kernel=True,
    ),
    Row(
        lambda lib, x, value: assigned(x, (slice(1, None), None, slice(None, None, 2)), value),
        call(T(3, 4), T(2)),
        call(T(3, 4), T(1, 2, 1, 2)),
        call(T(3, 4), 1),
        call(T(3, 4), T()),
        bad=[call(T(3, 4), T(3)), call(T(3, 4), [1, 2])],
        name="basic_assignment",
        covers=["__setitem__"],
    ),
    Row(
        lambda lib, x, i, value: assigned(x, (i, slice(None), [-1]), value),
        call(T(4, 3, 2), Index(3, high=4, unique=True), T(3, 3)),
        call(T(4, 3, 2), Index(2, 2, high=4), 1),
        bad=[call(T(4, 3, 2), ints(0, 4), 1), call(T(4, 3, 2), ints(0, 1), T(2))],
        name="advanced_assignment",
        kernel=True,
    ),
    Row(
        lambda lib, x, mask, value: assigned(x, mask, value),
        call(T(3, 4), Mask(3, 4), 1),
        call(T(3, 4), Mask(3), T(4)),
        call(T(3, 4), Mask(3), T()),
        name="mask_assignment",
        dynamic=True,
    ),
    Row(
        "index_put",
        call(T(4, 3), (Index(3, high=4, unique=True),), T(3, 3)),
        call(T(4, 3), (Index(6, high=4), Index(6, low=-3, high=3)), T(6), accumulate=True),
        bad=[call(T(3), (ints(3),), T(1)), call(T(3), (ints(0), ints(0)), T(1))],
        covers=["index_put_"],
    ),
    Row(
        "gather",
        call(T(3, 4), 1, Index(3, 6, high=4)),
        call(T(3, 4, 2), -3, Index(5, 2, 2, high=3)),
        bad=[call(T(3), 0, ints(3)), call(T(3), 0, ints(-1)), call(T(3, 4), 0, ints(0))],
    ),
    Row(
        "scatter",
        call(T(3, 5), 1, Index(3, 2, high=5, unique=True, dim=1), T(3, 2)),
        call(T(3, 5), 0, Index(2, 4, high=3), 1),
        bad=[call(T(3), 0, ints(0, 3), T(2)), call(T(3), 0, ints(0, 1), T(1))],
        kernel=True,
        covers=["scatter_"],
    ),
    Row(
        "scatter",
        call(T(3, 5), 1, Index(3, 4, high=5), T(4, 4), reduce="add"),
        call(T(3, 5), 0, Index(2, 5, high=3), 2, reduce="multiply"),
        bad=[call(T(3), 0, ints(0), 1, reduce="mean")],
        name="scatter_with_reduce",
        grad=False,
        kernel=True,
    ),
    Row(
        "scatter_add",
        call(T(3, 4), 1, Index(3, 6, high=4), T(3, 6)),
        bad=[call(T(3), 0, ints(0, -1), T(2))],
        kernel=True,
        covers=["scatter_add_"],
    ),
    Row(
        "index_select",
        call(T(3, 4, 2), 1, Index(6, high=4)),
        call(T(3, 4), -1, Index(high=4)),
        bad=[call(T(3, 2), 0, ints(3)), call(T(3), 0, Index(2, 2, high=3))],
    ),
    Row(
        "index_add",
        call(T(3, 4), 0, Index(5, high=3), T(5, 4)),
        call(T(3, 4), 1, Index(2, high=4), T(3, 2), alpha=2),
        bad=[call(T(3), 0, ints(0, 3), T(2)), call(T(3, 2), 0, ints(0), T(1, 3))],
        skip=RANGE_CHECKED,
        kernel=True,
        covers=["index_add_"],
    ),
    Row(
        "index_copy",
        call(T(3, 4), 1, Index(2, high=4, unique=True), T(3, 2)),
        bad=[call(T(3), 0, ints(0, 3), T(2)), call(T(3), 0, ints(0), T(2))],
        skip=RANGE_CHECKED,
        covers=["index_copy_"],
    ),
    Row(
        "index_fill",
        call(T(3, 4), 1, Index(3, low=-4, high=4), 1),
        call(T(3, 4), 0, ints(2, 0, 2), T()),
        bad=[call(T(3), 0, ints(0, 3), 1), call(T(3), 0, ints(0), T(1))],
        skip=RANGE_CHECKED,
        covers=["index_fill_"],
    ),
    Row("take", call(T(3, 4), Index(2, 3, low=-12, high=12)), bad=[call(T(3), ints(3))]),
    Row(
        "take_along_dim",
        call(T(3, 4), Index(1, 5, high=4), 1),
        call(T(3, 4, layout="contiguous"), Index(4, high=12)),
        bad=[call(T(3, 4), ints(0), 1)],
    ),
    Row("masked_select", call(T(3, 4), Mask(4)), bad=[call(T(3), ints(0, 1, 0))], dynamic=True),
    Row(
        "masked_scatter",
        call(T(3, 4), Mask(4), T(2, 6)),
        bad=[call(T(2), Values([True, True], dtype=torch.bool), T(1))],
    ),
    Row(
        "nonzero",
        call(Values([[0.0, 1.0, 0.0], [2.0, 0.0, 3.0]])),
        call(Mask(2, 3, 4), as_tuple=True),
        dynamic=True,
        grad=False,
        kernel=True,
    ),
    Row("argwhere", call(Mask(3, 4)), dynamic=True, grad=False),
    Row(
        lambda lib, x: lib.tensor([1 in x, 5 in x], device=x.device),
        call(ints(0, 1, 2)),
        name="__contains__",
        covers=["__contains__"],
        dynamic=True,
        grad=False,
    ),
    Row(
        "nn.functional.embedding",
        call(Index(2, 5, high=4), T(4, 3)),
        call(Index(9, high=4), T(4, 3), padding_idx=-1),
        bad=[call(ints(4), T(4, 3)), call(ints(-1), T(4, 3)), call(ints(0), T(4))],
        dtypes=FLOATS,
        kernel=True,
    ),
    Row(
        "nn.functional.embedding",
        call(Index(9, high=4), T(4, 3), scale_grad_by_freq=True),
        name="embedding_scaled_by_frequency",
        dtypes=FLOATS,
        grad=1,  # PyTorch's second gradient leaves the scale out
    ),
    Row(
        lambda lib, ids, table: lib.nn.functional.embedding(ids, table.clone(), max_norm=1.0),
        call(Index(6, high=4), T(4, 3)),
        name="embedding_with_max_norm",
        dtypes=FLOATS,
    ),
    Row(
        "nn.functional.one_hot",
        call(Index(2, 3, high=4), 5),
        call(Index(6, high=4)),
        bad=[call(ints(3), 3), call(ints(-1))],
        dynamic=True,
        grad=False,
    ),
]
