"""When a 3 x 3 convolution goes to _cext/simd/winograd.pyx, and how its three directions do.

Each function returns False or None if its result is not finite, and the direct kernel must run.
"""

from __future__ import annotations

from tinytensor._cext.simd import winograd
from tinytensor._tensor import Tensor
from tinytensor._types import channels_last
from tinytensor.devices.cpu.direct_convolution import sum_parts
from tinytensor.devices.cpu.kernels import new_like
from tinytensor.devices.windows import Window, remembered


def _tiles(batch: int, size: tuple[int, ...]) -> int:
    return batch * -(-size[0] // 4) * -(-size[1] // 4)


@remembered
def wins(batch: int, channels: int, filters: int, window: Window) -> bool:
    """Compares costs in multiply-adds, with the measured price of each transform."""
    if window.kernel != (3, 3) or window.groups != 1 or max(*window.stride, *window.dilation) > 1:
        return False
    tiles, pairs = _tiles(batch, window.output_size), channels * filters
    direct = 9 * batch * window.output_size[0] * window.output_size[1] * pairs
    transforms = 600 * tiles * (max(channels, 16) + max(filters, 16)) + 800 * pairs
    return 40 * tiles * pairs + transforms < direct


def _for_reading(images: Tensor, partners: int) -> Tensor:
    """The kernel moves the channels last as it reads, but once for every 64 `partners`."""
    return images.contiguous(memory_format=channels_last) if partners > 128 else images


def find_output(
    input: Tensor, weight: Tensor, output: Tensor, bias: Tensor | None, window: Window
) -> bool:
    input = _for_reading(input, len(weight))
    weight = weight.contiguous(memory_format=window.format)
    return winograd.find_output(input, weight, output, bias, window.padding, False)


def find_input(input: Tensor, weight: Tensor, output: Tensor, window: Window) -> bool:
    """A convolution of the output with the flipped taps, channels and filters changing places."""
    output = _for_reading(output, weight.size(1))
    weight = weight.contiguous(memory_format=window.format).transpose(0, 1)
    padding = (2 - window.padding[0], 2 - window.padding[1])
    return winograd.find_output(output, weight, input, None, padding, True)


def find_weight(input: Tensor, output: Tensor, window: Window) -> Tensor | None:
    channels, filters = input.size(1), output.size(1)
    splits = winograd.count_splits(_tiles(len(input), window.output_size), channels, filters)
    parts = new_like(input, (splits * filters, channels, 3, 3), window.format)
    input, output = _for_reading(input, filters), _for_reading(output, channels)
    finite = winograd.find_weight(input, parts, output, window.padding)
    return sum_parts(parts, splits) if finite else None
