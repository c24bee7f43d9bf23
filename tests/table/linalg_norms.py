import math

import torch

from tests.harness import Row, T, call

ORDERS = ("fro", 1, -1, math.inf, -math.inf)
NO_HISTORY = {"empty": "PyTorch detaches the norm of an empty matrix"}

ROWS = [
    Row(
        "linalg.vector_norm",
        call(T(3, 4)),
        call(T(2, 3, 4), 3, (0, 2), True),
        call(T(3, 4), math.inf, 1),
        bad=[call(T(3), "fro"), call(T(3), 1j), call(T(3), dtype=torch.float16)],
    ),
    Row(
        "linalg.matrix_norm",
        *(call(T(2, 3, 4), order) for order in ORDERS),
        call(T(2, 3, 4), 1, (2, 0), True),
        bad=[call(T(3)), call(T(3, 3), 3), call(T(3, 3), 1, (0, 0)), call(T(3, 3), 1, (0,))],
        skip=NO_HISTORY,
    ),
    Row(
        "linalg.norm",
        call(T(2, 3, 4)),
        call(T(3, 4), 1),
        call(T(3, 4), 1, 0, True),
        bad=[call(T(2, 3, 4), 2), call(T(3), "fro")],
        skip=NO_HISTORY,
    ),
    Row("frobenius_norm", call(T(2, 3, 4), (0, 2)), bad=[call(T(2, 3, 4), (0, 1, 2))]),
]
