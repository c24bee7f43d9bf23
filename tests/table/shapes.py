"""Joining, splitting, repeating, reversing and padding."""

import torch

from tests.harness import Index, Row, T, Values, call

COUNTS = Values([2, 0, 3], dtype=torch.int64)

NOT_EXPANDED = {"layouts": "we refuse to write to an expanded tensor; the samples have strides"}

ROWS = [
    Row(
        "cat",
        call([T(2, 3), T(4, 3)]),
        call([T(2, 3, 4, 5), T(2, 1, 4, 5)], 1),
        call([T(0), T(2, 3), T(2, 1, dtype=torch.float64)], dim=-1),
        bad=[call([]), call([T(2, 3), T(3, 2)]), call([T(), T()]), call([T(2), T(2)], 1)],
    ),
    Row(
        "stack",
        call([T(2, 3), T(2, 3)]),
        call([T(2, 3), T(2, 3), T(2, 3)], -1),
        call([T(2, 3, 4, 5), T(2, 3, 4, 5)], 1),
        bad=[call([]), call([T(2), T(3)]), call([T(2)], 2)],
    ),
    Row("hstack", call([T(2), T(3)]), call([T(2, 1), T(2, 3)]), bad=[call([])]),
    Row("vstack", call([T(3), T(2, 3)])),
    Row("dstack", call([T(2, 3), T(2, 3, 2)])),
    Row("column_stack", call([T(3), T(3, 2)])),
    Row(
        "split",
        call(T(2, 7), 3, 1),
        call(T(5, 2), [1, 0, 4]),
        bad=[call(T(4), 0), call(T(4), -1), call(T(4), [1, 2]), call(T(), 1)],
    ),
    Row("split_with_sizes", call(T(2, 5), (2, 3), -1), bad=[call(T(4), (5, -1))]),
    Row("chunk", call(T(2, 7), 3, 1), call(T(2, 3), 5), bad=[call(T(4), 0)]),
    Row("unbind", call(T(2, 3)), call(T(2, 3, 4), -2), bad=[call(T(3), 1)]),
    Row(
        lambda lib, x: x.split(2, 1)[1] * x.unbind(1)[0][:, None],
        call(T(3, 6)),
        name="split_with_unused_parts",
    ),
    Row(lambda lib, x: list(x), call(T(3, 2)), name="__iter__", covers=["__iter__"]),
    Row(lambda lib, x: reversed(x), call(T(3, 2)), name="__reversed__", covers=["__reversed__"]),
    Row(
        "tensor_split",
        call(T(2, 7), 3, 1),
        call(T(6, 2), [1, -2, 2, 9]),
        bad=[call(T(4), 0), call(T(), 1)],
    ),
    Row("hsplit", call(T(2, 6), 3), call(T(6), [1, 4]), bad=[call(T(2, 5), 2)]),
    Row("vsplit", call(T(4, 3), 2), bad=[call(T(4), 2)]),
    Row("dsplit", call(T(2, 1, 4), [1]), bad=[call(T(4, 4), 2)]),
    Row(
        "repeat",
        call(T(2, 3), 2, 1, 3),
        call(T(2, 3), (1, 1)),
        call(T(2, 3), 0, 2),
        bad=[call(T(2, 3), 2), call(T(2), -1)],
    ),
    Row("tile", call(T(2, 3), (2,)), call(T(3), (2, 2))),
    Row(
        "repeat_interleave",
        call(T(2, 3), 2),
        call(T(2, 3), 3, 1),
        call(T(2, 3), COUNTS, -1, output_size=5),
        bad=[call(T(3), -1), call(T(2), COUNTS), call(T(3), COUNTS, output_size=4)],
    ),
    Row(
        lambda lib, counts: lib.repeat_interleave(counts),
        call(Index(5, high=3)),
        bad=[call(Values([1, -1], dtype=torch.int64))],
        name="repeat_interleave_places",
        dynamic=True,
        grad=False,
    ),
    Row(
        "flip",
        call(T(2, 3, 4), (0, -1)),
        call(T(2, 3), ()),
        bad=[call(T(2, 3), (0, -2))],
        kernel=True,
    ),
    Row("fliplr", call(T(2, 3)), bad=[call(T(3))]),
    Row("flipud", call(T(2, 3)), bad=[call(T())]),
    Row(
        "roll",
        call(T(2, 3), 2),
        call(T(2, 3, 4), (-1, 9), (1, 2)),
        bad=[call(T(2, 3), (1, 1)), call(T(2, 3), 1, 2)],
    ),
    Row(
        "rot90",
        *(call(T(2, 3, 4), turns, (2, 1)) for turns in (-1, 0, 1, 2)),
        bad=[call(T(3)), call(T(2, 3), 1, (0, 0))],
    ),
    Row("tril", call(T(3, 4)), call(T(2, 4, 3), -1), bad=[call(T(3))]),
    Row("triu", call(T(3, 4)), call(T(2, 4, 3), 1), call(T(2, 2), -(2**62))),
    Row(
        "Tensor.tril_",
        call(T(3, 4)),
        call(T(2, 4, 3, layout="permuted"), -1),
        bad=[call(T(3))],
        skip=NOT_EXPANDED,
    ),
    Row("Tensor.triu_", call(T(3, 4)), call(T(2, 4, 3, layout="sliced"), 1), skip=NOT_EXPANDED),
    Row("diag", call(T(3), -1), call(T(3, 4), 1), bad=[call(T(2, 2, 2))]),
    Row("diag_embed", call(T(2, 3)), call(T(2, 3), 1, 2, 0), bad=[call(T(3), 0, 1, 1)]),
    Row("trace", call(T(3, 4)), bad=[call(T(3))], skip={"rejected_dtypes": "we sum bools too"}),
    Row("constant_pad_nd", call(T(2, 3), (1, 2), 1)),
    Row(
        "nn.functional.pad",
        call(T(2, 3, 4, 5), (1, 2, 0, 1)),
        call(T(3, 4), (-1, 2, 1, -2), value=1),
        call(T(3, 4), (-1, -1)),
        bad=[call(T(3), (1,)), call(T(3), (1, 1, 1, 1)), call(T(3), (-2, -2))],
    ),
    *(
        Row(
            "nn.functional.pad",
            call(T(2, 4), (3, 1), mode),
            call(T(2, 3, 4, 5), (2, -1, 1, 3), mode),
            call(T(2, 3, 3, 3), (1, 1, 0, 2, 1, 0), mode),
            bad=[call(T(4), (1, 1), mode), call(T(2, 4), (1, 1), mode, 1.0)],
            name=f"pad_{mode}",
            skip={"rejected_dtypes": "every dtype can be padded"},
        )
        for mode in ("reflect", "replicate", "circular")
    ),
]
