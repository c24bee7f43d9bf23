import torch

from tests.harness import FLOATS, Row, T, call


def row(function, *samples, **flags):
    return Row(f"nn.functional.{function}", *samples, **{"dtypes": FLOATS, **flags})


ROWS = [
    row(
        "interpolate",
        call(T(2, 3, 4, 5), scale_factor=2),
        call(T(2, 3, 4, 5), (7, 3), mode="bilinear"),
        call(T(2, 3, 5), scale_factor=1.7, mode="linear", align_corners=True),
        call(T(1, 2, 5, 4), scale_factor=(0.6, 1.7), mode="bicubic"),
        call(T(1, 2, 3, 4, 2), 3, mode="trilinear"),
        call(T(2, 2, 7), scale_factor=0.6, mode="nearest-exact", recompute_scale_factor=True),
        call(T(2, 2, 7, 5), 3, mode="area"),
        bad=[
            call(T(2, 3, 4)),
            call(T(2, 3, 4), 2, 2.0),
            call(T(2, 3, 4), (2, 2)),
            call(T(2, 3, 4), 2.5),
            call(T(2, 3, 4), 0),
            call(T(2, 3, 4), 2, mode="bilinear"),
            call(T(2, 3, 4), 2, align_corners=False),
            call(T(2, 3, 4), 2, mode="linear", antialias=True),
            call(T(2, 3, 4), 2, recompute_scale_factor=True),
            call(T(2, 3, 4, 4), 2, mode="lanczos"),
        ],
        kernel=True,
    ),
    row(
        "interpolate",
        *[
            call(T(1, 2, 9, 4), (4, 6), mode=mode, antialias=True)
            for mode in ("bilinear", "bicubic", "lanczos")
        ],
        name="antialias",
        dtypes=(torch.float32, torch.float64),
    ),
    row("upsample", call(T(1, 2, 3, 3), 5, mode="bilinear")),
    row("upsample_nearest", call(T(1, 2, 3), scale_factor=3)),
    row("upsample_bilinear", call(T(1, 2, 3, 3), (4, 5))),
]
