"""The rarer activations and kinds of noise, multi-head attention and packed sequences."""

import torch

from tests.harness import FLOATS, Row, T, Values, call

X = T(3, 4, 5, low=-2, high=2)
WIDE = FLOATS[2:]
DEGENERATE = dict.fromkeys(("empty", "scalar"), "PyTorch crashes, or fails by accident")
SIZES = Values([3, 2, 2], dtype=torch.int64)


def attend(lib, query, key, weight, out_weight, need_weights):
    return lib.nn.functional.multi_head_attention_forward(
        query, key, key, 4, 2, weight, None, None, None, False, 0.0, out_weight, None,
        need_weights=need_weights,
    )[: 1 + need_weights]  # fmt: skip


def packed_gru(lib, data, state, *weights):
    return lib.gru(data, lib.tensor([3, 2, 2]), state, weights, False, 1, 0.0, False, False)


ROWS = [
    Row("hardshrink", call(X), call(X, 1.2), kernel=True),
    Row("nn.functional.softshrink", call(X), call(X, 1.2), bad=[call(X, -1.0)], kernel=True),
    Row(
        "prelu",
        call(X, T(4)),
        call(X, T(1)),
        call(T(3), T()),
        bad=[call(X, T(3)), call(X, T(4, 1))],
        kernel=True,
    ),
    *(
        Row(
            name,
            call(X),
            call(X, 0.1, 0.9, True),
            bad=[call(X, 0.5, 0.1)],
            random=True,
            dtypes=WIDE,
        )
        for name in ("rrelu", "nn.functional.rrelu")
    ),
    *(
        Row(
            name,
            call(X, 0.3, True),
            call(X, 1.0, True),
            bad=[call(X, 2.0, True)],
            random=True,
            dtypes=WIDE,
        )
        for name in (
            "alpha_dropout",
            "feature_alpha_dropout",
            "feature_dropout",
            "nn.functional.alpha_dropout",
            "nn.functional.feature_alpha_dropout",
        )
    ),
    Row(
        "native_dropout",
        call(X, 0.3, True),
        call(X, 0.0, False),
        random=True,
        dtypes=WIDE,
        skip={"empty": "our mask is always bool"},
    ),
    Row(
        "nn.functional.gumbel_softmax", call(X), call(X, 0.5, True, dim=1), random=True, dtypes=WIDE
    ),
    Row("norm_except_dim", call(X), call(X, 1, 1), call(X, 2, -1), dtypes=WIDE, skip=DEGENERATE),
    Row(
        "_weight_norm",
        call(X, T(3, 1, 1)),
        call(X, T(1, 4, 1), 1),
        call(X, T(), -1),
        dtypes=WIDE,
        grad=1,  # PyTorch's second derivative takes the norm for a constant
        skip={**DEGENERATE, "strides": "ours follow those of the direction"},
    ),
    Row(
        attend,
        *(call(T(3, 2, 4), T(5, 2, 4), T(12, 4), T(4, 4), flag) for flag in (True, False)),
        covers=["nn.functional.multi_head_attention_forward"],
        dtypes=WIDE,
        grad=1,
        tolerance=5,
    ),
    Row(
        "_pack_padded_sequence",
        call(T(4, 3, 2), SIZES, False),
        call(T(3, 4), SIZES, True),
        dynamic=True,
        skip={**DEGENERATE, "reference": "lengths stay on the cpu"},
    ),
    Row(
        "_pad_packed_sequence",
        call(T(7, 2), SIZES, False, 1.0, 4),
        call(T(7), SIZES, True, 0.0, 0),
        dynamic=True,
    ),
    Row(
        packed_gru,
        call(T(7, 2), T(1, 3, 4), T(12, 2), T(12, 4)),
        covers=["_packed_layers"],
        skip=DEGENERATE,
        dtypes=WIDE,
    ),
]
