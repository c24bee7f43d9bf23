import torch

from tests.harness import FLOATS, Index, Row, T, Values, call

# The operators for which PyTorch meets a degenerate input with a crash, a wrong shape, or whatever
# error its first step happens to raise. A name stands for all that start with it.
UNCHECKED = {
    "scalar": (
        "grid_sample", "unfold", "fractional_max_pool", "max_unpool", "lp_pool2d", "embedding_bag",
        "adaptive_max_pool", "affine_grid_generator", "instance_norm",
    ),
    "empty": (
        "affine_grid_generator", "pixel_unshuffle", "instance_norm", "embedding", "conv",
        "max_unpool1d",
    ),
}  # fmt: skip


def top(function, *samples, skip=(), **flags):
    name = function.rpartition(".")[2]
    unchecked = [check for check, names in UNCHECKED.items() if name.startswith(names)]
    skip = dict(skip) | dict.fromkeys(unchecked, "PyTorch does not check such an input")
    return Row(function, *samples, **{"dtypes": FLOATS, **flags}, skip=skip)


def row(function, *samples, **flags):
    return top(f"nn.functional.{function}", *samples, **flags)


def distinct(*shape):
    return T(*shape, distinct=True)


def offsets(*values):
    return Values(list(values), dtype=torch.int64)


def statistics(channels):
    fixed = {"grad": False, "layout": "contiguous"}  # they are written to
    return T(channels, **fixed), T(channels, low=0.5, high=2, **fixed)


def phases(*shape):
    return T(*shape, low=0, high=0.9, grad=False)


WIDE = (torch.float32, torch.float64)
PLANE_GRID, VOLUME_GRID = T(2, 3, 4, 2, low=-1.6, high=1.6), T(1, 2, 3, 2, 3, low=-1.3, high=1.3)
ANY_LAYOUT = {"layouts": "PyTorch refuses inputs that are not contiguous"}
PLACES = Values([[[0, 3, 5], [1, 2, 4]]], dtype=torch.int64)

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
        dtypes=WIDE,
    ),
    row("upsample", call(T(1, 2, 3, 3), 5, mode="bilinear")),
    row("upsample_nearest", call(T(1, 2, 3), scale_factor=3)),
    row("upsample_bilinear", call(T(1, 2, 3, 3), (4, 5))),
    row(
        "grid_sample",
        call(T(2, 2, 4, 5), PLANE_GRID, align_corners=False),
        call(T(2, 2, 4, 5), PLANE_GRID, "bilinear", "reflection", True),
        call(T(2, 2, 4, 5), PLANE_GRID, "bicubic", "border", False),
        call(T(2, 2, 4, 5), PLANE_GRID, "nearest", "zeros", True),
        call(T(1, 2, 3, 4, 2), VOLUME_GRID, "bilinear", "border", False),
        bad=[
            call(T(2, 2, 4, 5), PLANE_GRID, "linear", align_corners=False),
            call(T(1, 2, 4, 5), PLANE_GRID, align_corners=False),
            call(T(1, 2, 3, 4, 2), VOLUME_GRID, "bicubic", align_corners=False),
        ],
        kernel=True,
        dtypes=WIDE,
    ),
    top("grid_sampler_2d", call(T(2, 2, 4, 5), PLANE_GRID, 0, 1, True), dtypes=WIDE),
    top("grid_sampler_3d", call(T(1, 2, 3, 4, 2), VOLUME_GRID, 0, 2, True), dtypes=WIDE),
    top("grid_sampler", call(T(2, 2, 4, 5), PLANE_GRID, 2, 2, False), dtypes=WIDE),
    row(
        "affine_grid",
        call(T(2, 2, 3), (2, 1, 3, 4), False),
        call(T(1, 3, 4), (1, 1, 2, 3, 4), True),
        bad=[call(T(2, 3, 3), (2, 1, 3, 4), False), call(T(2, 2, 3), (2, 1, 3), False)],
    ),
    top("affine_grid_generator", call(T(2, 2, 3), (2, 1, 3, 4), True)),
    row(
        "unfold",
        call(T(2, 2, 4, 5), 3, padding=1),
        call(T(2, 6, 7), (2, 3), (2, 1), (0, 1), (1, 2)),
        bad=[call(T(2, 2, 4, 5), 5), call(T(2, 2, 4, 5), 2, stride=0)],
        kernel=True,
    ),
    row(
        "fold",
        call(T(2, 8, 12), (4, 5), 2),
        call(T(9, 9), 7, 3, 2, 2, 3),
        bad=[call(T(2, 8, 11), (4, 5), 2), call(T(2, 7, 12), (4, 5), 2)],
        kernel=True,
    ),
    top("pixel_shuffle", call(T(2, 8, 2, 3), 2), call(T(9, 1, 2), 3), bad=[call(T(6, 2, 2), 2)]),
    top("pixel_unshuffle", call(T(2, 2, 4, 6), 2), bad=[call(T(1, 3, 4), 2), call(T(1, 2, 2), 0)]),
    top("channel_shuffle", call(T(2, 6, 2, 3), 2), bad=[call(T(2, 6, 3), 4)], grad=1),
    row("adaptive_max_pool1d", call(distinct(2, 3, 7), 3, True), call(distinct(3, 4), 1, True)),
    row(
        "adaptive_max_pool2d",
        call(distinct(2, 2, 5, 3), (3, 4), True),
        call(distinct(2, 4, 6), (None, 2)),
        bad=[call(T(2, 2, 4, 4), (2, 2, 2))],
        kernel=True,
    ),
    row("adaptive_max_pool3d", call(distinct(1, 2, 4, 3, 5), 2, True)),
    top("adaptive_max_pool1d", call(distinct(2, 3, 7), 3)),
    row("adaptive_max_pool1d_with_indices", call(distinct(2, 5), 2)),
    row("adaptive_max_pool2d_with_indices", call(distinct(2, 5, 3), 2)),
    row("adaptive_max_pool3d_with_indices", call(distinct(1, 2, 5, 3, 2), 2)),
    row("max_pool1d_with_indices", call(distinct(2, 5), 2)),
    row("max_pool2d_with_indices", call(distinct(2, 5, 4), 2)),
    row("max_pool3d_with_indices", call(distinct(1, 2, 5, 3, 2), 2)),
    row(
        "fractional_max_pool2d",
        call(distinct(2, 2, 7, 8), 2, (4, 5), return_indices=True, _random_samples=phases(2, 2, 2)),
        bad=[call(T(1, 2, 4, 4), 2), call(T(1, 2, 4, 4), 2, 4)],
        dtypes=WIDE,
    ),
    row(
        "fractional_max_pool3d", call(distinct(2, 6, 5, 7), 2, None, 0.6), random=True, dtypes=WIDE
    ),
    row(
        "fractional_max_pool2d_with_indices",
        call(distinct(2, 6, 7), 2, 3),
        random=True,
        dtypes=WIDE,
    ),
    row(
        "fractional_max_pool3d_with_indices",
        call(distinct(1, 4, 6, 5), 2, 2),
        random=True,
        dtypes=WIDE,
    ),
    row("max_unpool1d", call(T(1, 2, 3), PLACES, 2), call(T(1, 2, 3), PLACES, 2, output_size=(7,))),
    row(
        "max_unpool2d",
        call(T(1, 2, 3), Values([[[0, 3, 5], [12, 14, 23]]], dtype=torch.int64), 2),
        bad=[call(T(1, 2, 3), Index(1, 2, 3, low=24, high=30), 2)],
    ),
    row("max_unpool3d", call(T(1, 1, 1, 2), Values([[[[1, 14]]]], dtype=torch.int64), 2)),
    row("lp_pool1d", call(T(2, 2, 7), 2, 3, 2, True), call(distinct(2, 6), float("inf"), 2)),
    row("lp_pool2d", call(T(2, 2, 4, 5, low=0.5, high=2), 1.5, (2, 3), 1)),
    row("lp_pool3d", call(T(2, 2, 4, 3), 2, 2), dtypes=WIDE),
    row(
        "instance_norm",
        call(T(2, 3, 4, 2)),
        call(T(2, 3, 5), *statistics(3), T(3), T(3), momentum=0.3),
        call(T(2, 3, 5), *statistics(3), T(3), use_input_stats=False),
        bad=[call(T(2, 3, 1)), call(T(2, 3, 4), use_input_stats=False)],
    ),
    row(
        "local_response_norm",
        call(T(2, 5, 3), 2, 0.5),
        call(T(1, 4, 2, 3), 3, 1.0, 0.5, 2.0),
        dtypes=WIDE,
    ),
    row(
        "embedding_bag",
        call(Index(7, high=5), T(5, 3), offsets(0, 2, 2, 6)),
        call(Index(3, 4, high=5), distinct(5, 3), mode="max", padding_idx=1),
        call(Index(3, 4, high=5), T(5, 3), padding_idx=-1),
        call(
            Index(6, high=5),
            T(5, 3),
            offsets(0, 2, 6),
            mode="sum",
            per_sample_weights=T(6),
            include_last_offset=True,
        ),
        bad=[
            call(Index(7, high=5), T(5, 3)),
            call(Index(7, high=5), T(5, 3), offsets(1, 2)),
            call(Index(7, high=5), T(5, 3), offsets(0, 8)),
            call(Index(2, 2, low=5, high=9), T(5, 3)),
            call(Index(2, 2, high=5), T(5, 3), mode="min"),
            call(Index(2, 2, high=5), T(5, 3), per_sample_weights=T(2, 2)),
        ],
        kernel=True,
        grad=1,
    ),
    top(
        "embedding_bag", call(distinct(5, 3), Index(7, high=5), offsets(0, 2, 6), False, 2), grad=1
    ),
    top("embedding", call(T(5, 3), Index(2, 4, high=5), 1)),
    top(
        "embedding_renorm_",
        call(T(5, 3, layout="contiguous"), Index(4, high=5), 1.0, 2.0),
        grad=False,
    ),
    top(
        "convolution",
        call(T(2, 2, 5), T(3, 2, 2), T(3), [2], [1], [1], False, [0], 1),
        call(T(1, 2, 3, 3), T(2, 3, 2, 2), None, [2, 2], [1, 0], [1, 1], True, [1, 0], 1),
    ),
    top("conv_tbc", call(T(5, 2, 3), T(3, 3, 4), T(4), 1), skip=ANY_LAYOUT),
    top("batch_norm", call(T(4, 3, 2), T(3), T(3), *statistics(3), True, 0.2, 1e-3, False)),
    top("instance_norm", call(T(2, 3, 4), T(3), T(3), *statistics(3), True, 0.2, 1e-3, False)),
    top("native_batch_norm", call(T(4, 3, 2), T(3), T(3), *statistics(3), True, 0.2, 1e-3)),
    top("native_layer_norm", call(T(2, 3, 4), (3, 4), T(3, 4), None, 1e-3)),
    top(
        "native_group_norm",
        call(T(2, 4, 3), T(4), T(4), 2, 4, 3, 2, 1e-3),
        grad=False,
        skip=ANY_LAYOUT,
    ),
    top("batch_norm_update_stats", call(T(4, 3, 2), *statistics(3), 0.2), grad=False),
]
