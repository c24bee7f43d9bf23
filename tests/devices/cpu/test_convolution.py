import random

import pytest
import torch

import tinytensor
from tests.harness import T, assert_same, check_kernel, from_torch, to_torch

pytestmark = pytest.mark.kernel

# (batch, channels, filters, size, kernel, options)
CASES = {
    "stem": (3, 3, 20, (33, 29), (7, 7), {"stride": 2, "padding": 3}),
    "one channel": (5, 1, 32, (28, 28), (3, 3), {}),
    "several panels": (2, 24, 150, (9, 11), (3, 2), {"padding": 1}),
    "deep": (3, 160, 40, (5, 4), (3, 3), {"stride": 2, "padding": 1}),
    "long depth": (9, 6, 7, (40, 41), (2, 3), {}),
    "winograd": (3, 35, 50, (18, 23), (3, 3), {"padding": 1}),
    "winograd, several widths": (5, 70, 131, (13, 16), (3, 3), {"padding": (0, 3)}),
    "winograd, few tiles": (12, 130, 70, (4, 4), (3, 3), {"padding": 1}),
    "1x1": (3, 37, 70, (13, 9), (1, 1), {}),
    "1x1 on small planes": (9, 70, 37, (3, 3), (1, 1), {}),
    "1x1 strided": (3, 20, 35, (14, 13), (1, 1), {"stride": 2}),
    "groups": (2, 24, 60, (12, 10), (3, 3), {"groups": 3, "dilation": 2, "padding": 1}),
    "multiplier": (2, 6, 12, (12, 10), (3, 3), {"groups": 6}),
    "depthwise": (3, 14, 14, (35, 37), (3, 3), {"groups": 14, "padding": 1}),
    "depthwise strided": (3, 14, 14, (35, 70), (5, 4), {"groups": 14, "stride": 2, "padding": 2}),
    "depthwise stride 3": (2, 5, 5, (80, 81), (3, 3), {"groups": 5, "stride": 3, "dilation": 2}),
    "depthwise 1d": (3, 9, 9, (5000,), (4,), {"groups": 9, "padding": 3}),
    "1d": (3, 18, 33, (301,), (5,), {"stride": 3, "padding": 4}),
    "3d": (2, 5, 18, (7, 9, 10), (3, 2, 3), {"stride": (1, 2, 2), "padding": 1}),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("channels_last", [False, True])
def test_convolution_and_its_gradients(case, channels_last):
    batch, channels, filters, size, kernel, options = CASES[case]

    def convolve(lib, input, weight, bias):
        if channels_last:
            input, weight = (t.movedim(1, -1).contiguous().movedim(-1, 1) for t in (input, weight))
        return getattr(lib, f"conv{len(size)}d")(input, weight, bias, **options)

    weight = T(filters, channels // options.get("groups", 1), *kernel)
    check_kernel(convolve, T(batch, channels, *size), weight, T(filters))


@pytest.mark.parametrize("seed", range(40))
def test_random_strides_paddings_and_dilations(seed):
    pick = random.Random(seed).randint
    kernel, stride, dilation = ((pick(1, most), pick(1, most)) for most in (4, 4, 3))
    groups, channels, filters = pick(1, 3), pick(1, 2), pick(1, 2)
    size = [pick(10, 20), pick(10, 40)]
    options = {"stride": stride, "padding": (pick(0, 4), pick(0, 4)), "dilation": dilation}
    input, weight = T(2, groups * channels, *size), T(groups * filters, channels, *kernel)
    check_kernel("conv2d", input, weight, groups=groups, **options)

    extra = [pick(0, max(pair) - 1) for pair in zip(stride, dilation, strict=True)]
    weight = T(groups * channels, filters, *kernel)
    check_kernel("conv_transpose2d", input, weight, groups=groups, output_padding=extra, **options)


@pytest.mark.parametrize("dtype", [torch.int64, torch.complex64])
def test_dtypes_without_a_kernel_run_the_composite(dtype):
    input, weight = (
        torch.randint(-5, 5, shape).to(dtype) for shape in [(2, 3, 6, 5), (4, 3, 2, 3)]
    )
    ours = tinytensor.conv2d(from_torch(input), from_torch(weight), padding=1)
    assert_same(ours, torch.conv2d(input, weight, padding=1))


def test_an_infinity_reaches_only_the_outputs_whose_windows_hold_it():
    input, weight = torch.randn(2, 48, 16, 16), torch.rand(48, 48, 3, 3)
    input[1, 5, 7, 9] = torch.inf
    ours = tinytensor.conv2d(from_torch(input), from_torch(weight), padding=1)
    assert ours.isinf().sum() == 48 * 9 and not ours.isnan().any()


def test_winograd_stays_within_the_default_tolerance_of_assert_close():
    torch.manual_seed(0)
    input, layer = torch.randn(4, 128, 24, 24), torch.nn.Conv2d(128, 64, 3, bias=False)
    weight = layer.weight.detach()
    ours = tinytensor.conv2d(from_torch(input), from_torch(weight))
    torch.testing.assert_close(
        to_torch(ours), torch.conv2d(input.double(), weight.double()).float()
    )


def test_an_empty_batch_gives_empty_results_and_zero_gradients():
    check_kernel("conv2d", T(0, 3, 5, 5), T(4, 3, 3, 3), T(4))
    check_kernel("conv_transpose2d", T(0, 4, 5, 5), T(4, 3, 3, 3), T(3))


def test_a_1x1_kernel_whose_output_padding_cancels_its_padding():
    options = {"padding": 1, "output_padding": 2, "dilation": 3}
    check_kernel("conv_transpose2d", T(2, 3, 7, 8), T(3, 4, 1, 1), **options)
