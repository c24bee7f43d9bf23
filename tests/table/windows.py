from tests.harness import FLOATS, Row, T, call


def distinct(*shape):
    return T(*shape, distinct=True)


def row(name, *samples, **flags):
    if name.startswith("conv"):
        flags["skip"] = {"empty": "we refuse a weight with no taps, where PyTorch's answer varies"}
    elif name.endswith("avg_pool2d"):
        flags["skip"] = {
            "scalar": "for a 0-d input PyTorch trips on an IndexError before its check"
        }
    return Row(f"nn.functional.{name}", *samples, kernel=True, dtypes=FLOATS, **flags)


ROWS = [
    row(
        "conv1d",
        call(T(2, 3, 7), T(4, 3, 3), T(4)),
        call(T(4, 9), T(6, 2, 2), None, 2, 1, 2, 2),
        call(T(2, 3, 7), T(4, 3, 4), padding="same"),
    ),
    row(
        "conv2d",
        call(T(2, 3, 5, 6), T(4, 3, 3, 2), T(4), padding=1),
        call(T(2, 4, 7, 6), T(6, 2, 2, 3), stride=(2, 1), dilation=(1, 2), groups=2),
        call(T(2, 3, 5, 5), T(3, 1, 3, 3), T(3), stride=2, padding=1, groups=3),
        call(T(2, 3, 7, 7), T(2, 3, 1, 1), T(2)),
        call(T(3, 4, 4), T(2, 3, 3, 3), padding="valid"),
        bad=[
            call(T(2, 3, 5, 5), T(4, 2, 3, 3)),
            call(T(2, 3, 2, 2), T(4, 3, 3, 3)),
            call(T(2, 3, 5, 5), T(4, 3, 3, 3), T(3)),
            call(T(2, 3, 5, 5), T(4, 3, 3, 3), stride=0),
            call(T(2, 3, 5, 5), T(4, 3, 3, 3), padding=-1),
            call(T(2, 3, 5, 5), T(4, 3, 3, 3), stride=2, padding="same"),
            call(T(5, 5), T(4, 3, 3, 3)),
        ],
    ),
    row("conv3d", call(T(2, 2, 4, 4, 5), T(3, 2, 2, 3, 2), T(3), (1, 2, 1), 1)),
    row("conv_transpose1d", call(T(2, 3, 5), T(3, 2, 3), T(2), 3, 1, 2)),
    row(
        "conv_transpose2d",
        call(T(2, 3, 4, 3), T(3, 2, 3, 2), T(2), stride=2, padding=1, output_padding=1),
        call(T(2, 4, 3, 3), T(4, 1, 2, 2), groups=2, dilation=2),
        bad=[call(T(2, 3, 4, 4), T(3, 2, 3, 3), output_padding=1)],
    ),
    row("conv_transpose3d", call(T(1, 2, 3, 2, 3), T(2, 3, 2, 2, 2), T(3), 2)),
    row(
        "max_pool1d", call(distinct(2, 3, 8), 3, 2, 1), call(distinct(3, 8), 2, return_indices=True)
    ),
    row(
        "max_pool2d",
        call(distinct(2, 3, 4, 6), 2),
        call(distinct(2, 2, 6, 7), 3, 2, 1, ceil_mode=True, return_indices=True),
        call(distinct(2, 7, 7), (2, 3), (1, 3), dilation=2),
        bad=[call(T(2, 3, 4, 4), 2, padding=2), call(T(2, 3, 4, 4), 5), call(T(4, 4), 2)],
    ),
    row("max_pool3d", call(distinct(1, 2, 4, 4, 5), 2, 2, 1, return_indices=True)),
    row("avg_pool1d", call(T(2, 3, 8), 3, 2, 1, True, False)),
    row(
        "avg_pool2d",
        call(T(2, 3, 4, 6), 2),
        call(T(2, 2, 6, 7), 3, 2, 1, ceil_mode=True),
        call(T(2, 6, 7), 3, 2, 1, count_include_pad=False),
        call(T(2, 2, 4, 4), 2, divisor_override=3),
        bad=[call(T(2, 3, 4, 4), 2, divisor_override=0)],
    ),
    row("avg_pool3d", call(T(1, 2, 4, 4, 5), 2, 2, 1)),
    row("adaptive_avg_pool1d", call(T(2, 3, 7), 3), call(T(2, 3, 4), 1)),
    row(
        "adaptive_avg_pool2d",
        call(T(2, 3, 4, 6), 1),
        call(T(2, 3, 4, 6), (2, 3)),
        call(T(2, 3, 5, 3), (3, 7)),
        call(T(3, 5, 4), (None, 3)),
    ),
    row("adaptive_avg_pool3d", call(T(1, 2, 4, 3, 5), (2, 2, 3))),
]
