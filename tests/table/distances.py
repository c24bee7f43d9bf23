import math

import torch

from tests.harness import Row, T, call

WIDE = (torch.float32, torch.float64)

ROWS = [
    Row(
        "cdist",
        *(call(T(2, 3, 4), T(5, 4), p) for p in (2, 1, 0, 0.5, 3, math.inf)),
        call(T(26, 3), T(2, 4, 3)),
        bad=[call(T(3, 4), T(3, 5)), call(T(3, 4), T(3, 4), -1), call(T(3, 4), T(3, 4), 2, "mm")],
        dtypes=WIDE,
        grad=1,
        kernel=True,
    ),
    Row(
        "pdist",
        *(call(T(5, 3), p) for p in (2, 1, 1.5, math.inf)),
        call(T(1, 3)),
        bad=[call(T(2, 3, 4))],
        dtypes=WIDE,
        grad=1,
        skip={"empty": "PyTorch's gradient crashes"},
    ),
    Row("pairwise_distance", call(T(3, 4), T(4)), call(T(3, 4), T(3, 4), 1, 0.1, True)),
]
