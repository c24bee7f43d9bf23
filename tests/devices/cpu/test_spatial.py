"""The kernels for resizing, warping, padding, bags and volumes, at sizes that cross their tiles."""

import math

import pytest
import torch

import tinytensor
from tests.harness import Index, T, assert_same, from_torch
from tests.harness.kernels import check_kernel
from tests.harness.programs import check_program

pytestmark = pytest.mark.kernel

LAYOUTS = ["contiguous", "channels_last"]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("channels", [3, 19])
@pytest.mark.parametrize(
    "options",
    [
        {"size": (70, 75)},
        {"size": (17, 83), "mode": "bilinear"},
        {"scale_factor": 2, "mode": "bicubic", "align_corners": True},
        {"size": (9, 11), "mode": "bilinear", "antialias": True},
    ],
    ids=str,
)
def test_interpolation(options, channels, layout):
    image = T(2, channels, 35, 25, layout=layout)
    check_kernel("nn.functional.interpolate", image, tolerance=10, **options)


@pytest.mark.parametrize("format", [torch.contiguous_format, torch.channels_last], ids=str)
@pytest.mark.parametrize("device", ["cpu", "reference"])
def test_bytes_are_resized_to_pytorchs_bytes(device, format):
    image = torch.randint(256, (2, 3, 45, 70), dtype=torch.uint8).contiguous(memory_format=format)
    modes = [(mode, smooth) for mode in ("bilinear", "bicubic") for smooth in (False, True)]
    for mode, antialias in [*modes, ("lanczos", True), ("nearest", False)]:
        for size in [(20, 33), (45, 101), (60, 70)]:
            options = {"mode": mode, "antialias": antialias}
            ours = tinytensor.nn.functional.interpolate(
                from_torch(image).to(device), size, **options
            )
            assert_same(ours.cpu(), torch.nn.functional.interpolate(image, size, **options), 0)


@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic"])
@pytest.mark.parametrize("align_corners", [False, True])
def test_grid_sample(mode, padding, align_corners):
    options = (mode, padding, align_corners)
    grid = T(3, 13, 11, 2, low=-3.5, high=3.5)
    check_kernel("nn.functional.grid_sample", T(3, 4, 9, 7), grid, *options, tolerance=20)
    if mode != "bicubic":
        grid = T(2, 5, 6, 7, 3, low=-1.5, high=1.5)
        check_kernel("nn.functional.grid_sample", T(2, 2, 4, 1, 5), grid, *options, tolerance=20)


@pytest.mark.parametrize("padding", ["zeros", "border"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_grid_sample_reads_nothing_outside_the_image(padding, dtype):
    def program(lib):
        image = lib.tensor([[[[math.nan, 1, 2], [3, 4, 5], [6, 7, 8]]]], dtype=getattr(lib, dtype))
        grid = image.new_tensor([[[[x, 1] for x in (math.nan, math.inf, -1e30, 3e9, 1.2, 5)]]])
        return lib.nn.functional.grid_sample(image, grid, "bilinear", padding, False)

    check_program(program)


@pytest.mark.parametrize("mode", ["reflect", "replicate", "circular"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_padding(mode, layout):
    check_kernel("nn.functional.pad", T(3, 5, 21, 37, layout=layout), (3, 20, 0, 2), mode)
    check_kernel("nn.functional.pad", T(2, 3, 4, 5, 6, layout=layout), (1, 2, 3, 0, 2, 1), mode)


@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
@pytest.mark.parametrize("width", [5, 83])
def test_embedding_bag(mode, width):
    ids, table = Index(60, 21, high=50), T(50, width, distinct=True)
    check_kernel("nn.functional.embedding_bag", ids, table, mode=mode, padding_idx=7, tolerance=5)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("max_pool3d", (3, 2, 1, (1, 2, 1), True, True)),
        ("avg_pool3d", (3, 2, 1, True, False)),
        ("adaptive_avg_pool3d", ((4, 5, 17),)),
        ("adaptive_max_pool3d", ((4, 5, 17), True)),
    ],
)
def test_pooling_of_volumes(name, arguments):
    check_kernel(f"nn.functional.{name}", T(2, 3, 9, 12, 37, distinct=True), *arguments)


@pytest.mark.parametrize("name", ["max_pool3d", "adaptive_max_pool3d"])
def test_the_first_of_equal_maxima_wins(name):
    def program(lib):
        volume = lib.randint(3, (2, 6, 6, 7)).float().log()
        return getattr(lib.nn.functional, name)(volume, 2, return_indices=True)

    check_program(program)
