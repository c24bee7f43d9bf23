"""Windows, and the rarer factories."""

import torch

from tests.harness import Row, T, call

DOUBLE = {"dtype": torch.float64}
WINDOWS = ["bartlett", "blackman", "hamming", "hann", "kaiser"]
SHAPES = {
    **{name: {} for name in [*WINDOWS, "cosine", "nuttall"]},
    "exponential": {"tau": 3.0},
    "gaussian": {"std": 2.5},
    "general_cosine": {"a": [0.4, 0.3, 0.2]},
    "general_hamming": {"alpha": 0.7},
}
TRIANGLES = [
    call(rows, columns, offset)
    for rows, columns in ((0, 3), (1, 1), (3, 6), (6, 3))
    for offset in range(-7, 8)
]
NO_OUT = {"grad": False, "tolerance": 10, "skip": {"out": "PyTorch has none"}}

ROWS = [
    *(
        Row(
            f"{name}_window",
            call(0),
            call(1),
            call(8),
            call(9, False, **DOUBLE),
            bad=[call(-1), call(3, dtype=torch.int64)],
            **NO_OUT,
        )
        for name in WINDOWS
    ),
    Row("hamming_window", call(7, True, 0.6, 0.3), name="hamming_window_weights", **NO_OUT),
    Row("kaiser_window", call(7, False, 3.5), name="kaiser_window_beta", **NO_OUT),
    *(
        Row(
            f"signal.windows.{name}",
            *(call(M, sym=sym, **options, **DOUBLE) for M in (0, 1, 2, 7) for sym in (True, False)),
            call(6, **options),
            bad=[call(-1, **options), call(3, dtype=torch.int64, **options)],
            **NO_OUT,
        )
        for name, options in SHAPES.items()
    ),
    Row(
        "signal.windows.exponential",
        call(5, center=1, sym=False),
        bad=[call(5, center=1), call(5, tau=0)],
        name="exponential_center",
        **NO_OUT,
    ),
    Row(
        "range",
        call(1, 4),
        call(2, -1, -0.5),
        call(1, 9, 2, dtype=torch.int32),
        bad=[call(4, 1), call(1, 4, 0)],
        grad=False,
    ),
    Row(
        "empty_permuted",
        call((2, 3, 4), (1, 2, 0)),
        call((), ()),
        bad=[call((2, 3), (0, 0)), call((2, 3), (0,))],
        values=False,
        grad=False,
    ),
    Row(
        "vander",
        call(T(4)),
        call(T(3), 5, True),
        call(T(3), 0),
        bad=[call(T(2, 2)), call(T(2), -1)],
        dtypes=(torch.int8, torch.float32, torch.float64, torch.complex64),
        grad=False,
    ),
    *(
        Row(name, *TRIANGLES, call(4, 4, dtype=torch.int32), bad=[call(-1, 2)], grad=False)
        for name in ("tril_indices", "triu_indices")
    ),
]
