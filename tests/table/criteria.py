"""The rarer losses."""

import torch

from tests.harness import FLOATS, Index, Row, T, Values, call
from tests.table.losses import each_reduction

X = T(3, 4)
SIGNS = Values([1.0, -1.0, -1.0, 1.0], grad=False)
POSITIVE = T(3, 4, low=0.1, high=4)
CLASSES = Index(3, high=4)
LISTS = Values([[3, 0, -1, 1], [2, 2, 1, 0], [-1, 0, 0, 0]], dtype=torch.int64)
LABELS = Values([[1, 1, 3], [2, 1, 0]], dtype=torch.int64)
JOINED = Values([1, 1, 3, 2, 1], dtype=torch.int64)
JOINED.layout = "contiguous"  # PyTorch misreads any other
WIDE = FLOATS[2:]
UNSET_MEAN = {"empty": "PyTorch leaves the mean of no samples uninitialised"}
ODD_RANKS = {"empty": "another type of error", "scalar": "another type of error"}


def loss(name, *samples, dtypes=WIDE, **flags):
    return Row(f"nn.functional.{name}", *samples, dtypes=dtypes, **flags)


def chunked(lib, input, matrix, target, **settings):
    options = lib.nn.LinearCrossEntropyOptions(batch_chunk_size=2)
    return lib.nn.functional.linear_cross_entropy(
        input, matrix, target, options=options, **settings
    )


ROWS = [
    loss("hinge_embedding_loss", *each_reduction(X, SIGNS, 0.3), dtypes=FLOATS),
    loss("margin_ranking_loss", *each_reduction(T(4), T(4), SIGNS, 0.3), bad=[call(X, X, SIGNS)]),
    loss(
        "cosine_embedding_loss",
        *each_reduction(T(4, 3), T(4, 3), SIGNS, -0.2),
        call(T(3), T(3), Values(1.0, grad=False)),
        bad=[call(T(4), T(4), SIGNS), call(X, X, X)],
    ),
    loss(
        "triplet_margin_loss",
        *each_reduction(X, X, X),
        call(X, X, X, 2.0, 1.5, swap=True),
        bad=[call(X, X, T(4)), call(X, X, X, 0.0)],
    ),
    loss(
        "triplet_margin_with_distance_loss",
        call(X, X, X),
        call(X, X, X, distance_function=lambda a, b: (a - b).square(), swap=True),
    ),
    loss(
        "soft_margin_loss",
        *each_reduction(X, SIGNS),
        bad=[call(T(4), X)],
    ),
    loss("multilabel_soft_margin_loss", *each_reduction(X, T(3, 4, low=0, high=1), T(4))),
    loss(
        "multi_margin_loss",
        *each_reduction(X, CLASSES),
        call(X, CLASSES, 2, 0.5, T(4, grad=False)),
        call(T(4), Index(high=4), reduction="none"),
        bad=[call(X, CLASSES, 3), call(X, Index(2, high=4)), call(X, Index(3, low=4, high=5))],
        skip=UNSET_MEAN,
        grad=1,
    ),
    loss(
        "multilabel_margin_loss",
        *each_reduction(X, LISTS),
        call(T(3), Values([1, -1, 0], dtype=torch.int64), reduction="none"),
        bad=[call(T(3, 5), LISTS), call(T(1), Values([1], dtype=torch.int64))],
        skip=UNSET_MEAN,
        grad=1,
    ),
    loss(
        "poisson_nll_loss",
        *each_reduction(X, POSITIVE),
        call(POSITIVE, POSITIVE, log_input=False, full=True),
    ),
    loss(
        "gaussian_nll_loss",
        *each_reduction(X, X, POSITIVE, eps=1.0),
        call(X, X, T(3, low=0.1), full=True),
        call(X, X, T(3, 1, low=0.1)),
        call(X, X, 0.5),
        bad=[call(X, X, T(4, low=0.1)), call(X, X, -1.0)],
    ),
    loss(
        "ctc_loss",
        *each_reduction(T(6, 2, 4), LABELS, (6, 4), (3, 2)),
        call(T(6, 2, 4), JOINED, [3, 5], [3, 2], zero_infinity=True),
        call(
            T(6, 2, 5),
            LABELS,
            Values([5, 2], dtype=torch.int64),
            Values([2, 0], dtype=torch.int64),
            4,
        ),
        call(T(8, 4), JOINED, [8], [5], reduction="none"),
        bad=[
            call(T(6, 2, 4), LABELS, (7, 4), (3, 2)),
            call(T(6, 2, 4), LABELS, (6, 4), (4, 2)),
            call(T(6, 2, 4), JOINED, (6, 4), (2, 2)),
            call(T(6, 2, 4), LABELS, (6, 4), (3, 2), 4),
        ],
        grad=1,
        kernel=True,
        skip=ODD_RANKS,
    ),
    loss(
        "linear_cross_entropy",
        *each_reduction(T(3, 5), T(4, 5), CLASSES, linear_bias=T(4), ignore_index=1),
        call(T(3, 5), T(4, 2, 5), Index(3, 2, high=4), label_smoothing=0.1),
        call(T(5), T(4, 5), T(4, low=0, high=1)),
        bad=[call(T(3, 5), T(4, 4), CLASSES), call(T(3, 5), T(4, 5), X, ignore_index=1)],
    ),
    Row(
        chunked,
        *each_reduction(T(3, 5), T(4, 5), CLASSES, weight=T(4, low=0.1, grad=False)),
        call(T(3, 5), T(4, 5), T(3, 4, low=0, high=1, grad=False)),
        name="linear_cross_entropy_in_chunks",
        dtypes=WIDE,
        grad=1,
    ),
    *(
        Row(
            name,
            call(*arguments, 0),
            call(*arguments, 2),
            name=f"numbered_{name}",
            dtypes=WIDE,
            grad=1,
            skip=ODD_RANKS,
        )
        for name, arguments in {
            "binary_cross_entropy_with_logits": (X, X, None, T(4, grad=False)),
            "cosine_embedding_loss": (T(4, 3), T(4, 3), SIGNS, 0.1),
            "ctc_loss": (T(6, 2, 4), LABELS, (6, 4), (3, 2), 0),
            "hinge_embedding_loss": (X, SIGNS, 0.5),
            "kl_div": (X, POSITIVE),
            "margin_ranking_loss": (T(4), T(4), SIGNS, 0.5),
            "poisson_nll_loss": (X, POSITIVE, True, True, 1e-8),
            "triplet_margin_loss": (X, X, X, 1.0, 2.0, 1e-6, True),
        }.items()
    ),
]
