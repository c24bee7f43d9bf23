"""Max and average pooling, over 1 to 3 spatial dimensions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tinytensor._cext.dtypes import bool_, int64, uint8
from tinytensor._cext.layout import likely_format
from tinytensor._cext.state import thread_state
from tinytensor._tensor import Tensor
from tinytensor._types import contiguous_format, memory_format
from tinytensor.devices.windows import Window, across_and_deep, remembered
from tinytensor.operators._indices import positions
from tinytensor.operators._precision import check_floating, widen
from tinytensor.operators._windows import check_rank, per_dimension, unfold_windows
from tinytensor.operators.convolution import _convolution
from tinytensor.operators.declare import FUNCTION, NN, Ints, composite, fused


@remembered
def _window(
    name: str,
    size: Ints,
    kernel: Ints,
    stride: Ints | None,
    padding: Ints,
    dilation: Ints,
    ceil_mode: bool,
    layout: memory_format,
) -> Window:
    rank, outputs = len(size), []
    kernel = per_dimension(name, "kernel_size", kernel, rank, 1)
    stride = per_dimension(name, "stride", stride or kernel, rank, 1)
    padding = per_dimension(name, "padding", padding, rank, 0)
    dilation = per_dimension(name, "dilation", dilation, rank, 1)
    for inputs, taps, step, before, gap in zip(
        size, kernel, stride, padding, dilation, strict=True
    ):
        if before > taps // 2:
            raise RuntimeError(f"{name}: padding {padding} is more than half of kernel {kernel}")
        room = inputs + 2 * before - (taps - 1) * gap - 1
        last = -(-room // step) if ceil_mode else room // step
        if last * step >= inputs + before and ceil_mode:  # it would start past the input
            last -= 1
        if last < 0:
            raise RuntimeError(f"{name}: kernel {kernel} does not fit an input of size {size}")
        outputs.append(last + 1)
    return Window(kernel, stride, padding, dilation, tuple(size), tuple(outputs), layout)


def _pooling_window(name: str, rank: int, input: Tensor, *options: Any) -> Window:
    """`options` are the arguments of `_window` from `kernel` to `ceil_mode`."""
    check_rank(name, input, rank)
    shape = tuple(input.shape)
    if 0 in shape[-rank - 1 :]:
        raise RuntimeError(f"{name}: only the batch may be empty, got shape {shape}")
    if input.dtype is bool_ or input.dtype.is_complex:
        raise NotImplementedError(f"{name}: is not defined for {input.dtype._name} tensors")
    layout = likely_format(input) if input.ndim == rank + 2 else contiguous_format
    return _window(name, shape[-rank:], *options, layout)


def _lowest(input: Tensor) -> float:
    if input.dtype.is_floating_point:
        return -math.inf
    return 0 if input.dtype is uint8 else -(1 << (8 * input.dtype.itemsize - 1))


@fused(results=("values", "indices"))
def _max_pool(input: Tensor, window: Window, with_indices: bool) -> tuple[Tensor, Tensor | None]:
    """Each window's maximum, and its place among the input's positions taken in row-major order."""
    rank = len(window.kernel)
    taps = (-2 * rank, -rank - 1)
    candidates = unfold_windows(input, window, _lowest(input)).flatten(*taps)
    values, winner = candidates.max(-rank - 1, keepdim=True)
    values = values.squeeze(-rank - 1).contiguous(memory_format=window.format)
    if not with_indices:
        return values, None
    places = positions(input, math.prod(window.input_size)).view(window.input_size)
    places = unfold_windows(places, window, -1).flatten(*taps)
    indices = places.expand(candidates.shape).gather(-rank - 1, winner).squeeze(-rank - 1)
    # Padding wins only a tie of lowest values, and then the first real element has that value too.
    first_real = places.gather(0, (places >= 0).byte().argmax(0, keepdim=True))[0].clamp(min=0)
    return values, indices.where(indices >= 0, first_real).contiguous(memory_format=window.format)


@fused()
def _max_pool_backward(grad: Tensor, indices: Tensor, window: Window) -> Tensor:
    rank = len(window.kernel)
    result = grad.new_zeros(*grad.shape[:-rank], math.prod(window.input_size))
    result.scatter_add_(-1, indices.flatten(-rank), grad.flatten(-rank))
    return result.unflatten(-1, window.input_size).contiguous(memory_format=window.format)


_max_pool.gradient(lambda grad, indices, window: _max_pool_backward(grad, indices, window))


def _window_sizes(like: Tensor, window: Window, with_padding: bool) -> Tensor | int:
    """How many elements each window averages: a number, if they are all alike."""
    total: Tensor | int = 1
    for dim, (taps, stride, padding, _, inputs, outputs) in enumerate(
        zip(*window[:6], strict=True)
    ):
        low, high = (-padding, inputs + padding) if with_padding else (0, inputs)
        if -padding >= low and (outputs - 1) * stride - padding + taps <= high:
            total = total * taps
            continue
        starts = positions(like, outputs) * stride - padding
        counts = (starts + taps).clamp(max=high) - starts.clamp(min=low)
        total = total * counts.view(outputs, *[1] * (len(window.kernel) - 1 - dim))
    return total


def _image_format(input: Tensor, rank: int) -> memory_format:
    """Most of PyTorch's poolings keep the channels last for batches of images only."""
    return likely_format(input) if (rank, input.ndim) == (2, 4) else contiguous_format


def _window_sums(batch: Tensor, window: Window) -> Tensor:
    """Convolve every channel with ones of its own."""
    if len(window.kernel) == 3:
        across, deep = across_and_deep(window)
        layers = _window_sums(batch.flatten(1, 2), across).flatten(2)
        sums = _window_sums(layers.unflatten(1, batch.shape[1:3]), deep)
        return sums.unflatten(3, across.output_size)
    ones = batch.new_ones(batch.size(1), 1, *window.kernel)
    return _convolution(batch, ones, None, window._replace(groups=len(ones)))


def _average(input: Tensor, window: Window, divisor: Tensor | int) -> Tensor:
    batch = widen(input if input.ndim == len(window.kernel) + 2 else input.unsqueeze(0))
    sums = _window_sums(batch, window._replace(format=_image_format(input, len(window.kernel))))
    means = sums.div_(divisor, rounding_mode=None if sums.dtype.is_floating_point else "trunc")
    return (means if means.ndim == input.ndim else means.squeeze(0)).to(input.dtype)


def _box_edges(like: Tensor, inputs: int, outputs: int) -> tuple[Tensor, Tensor]:
    """Box `o` runs from floor(o * inputs / outputs) to the ceiling of the next such number."""
    scaled = positions(like, outputs, 0, inputs)
    return scaled // outputs, (scaled + (inputs + outputs - 1)) // outputs


def _boxes(like: Tensor, inputs: int, outputs: int) -> tuple[Tensor, Tensor, Tensor]:
    """Each box's places, filled up to one length; which of them are filling; and its size."""
    starts, stops = (edge.unsqueeze(1) for edge in _box_edges(like, inputs, outputs))
    places = starts + positions(like, inputs // outputs + 2)
    return places.clamp(max=inputs - 1), places >= stops, (stops - starts).squeeze(1)


@fused()
def _adaptive_average(input: Tensor, size: Ints) -> Tensor:
    """The means of boxes that bring the last dimensions to `size`, one dimension at a time."""
    for dim, outputs in enumerate(size, -len(size)):
        places, filling, counts = _boxes(input, input.size(dim), outputs)
        members = input.movedim(dim, -1)[..., places].masked_fill(filling, 0)
        input = (members.sum(-1) / counts).movedim(-1, dim)
    return input.contiguous()


@fused()
def _adaptive_spread(output: Tensor, size: Ints) -> Tensor:
    """The transpose of `_adaptive_average`: each value is shared among its box within `size`."""
    for dim, inputs in enumerate(size, -len(size)):
        places, filling, counts = _boxes(output, inputs, output.size(dim))
        shares = (output.movedim(dim, -1) / counts).unsqueeze(-1).masked_fill(filling, 0)
        total = output.new_zeros(*shares.shape[:-2], inputs)
        output = total.index_add_(-1, places.flatten(), shares.flatten(-2)).movedim(-1, dim)
    return output.contiguous()


_adaptive_average.gradient(
    lambda grad, input_shape, size: _adaptive_spread(grad, input_shape[-len(size) :])
)
_adaptive_spread.gradient(
    lambda grad, output_shape, size: _adaptive_average(grad, output_shape[-len(size) :])
)


def _average_boxes(input: Tensor, size: Ints) -> Tensor:
    rank = len(size)
    if max(size) == 1:
        return input.mean(list(range(-rank, 0)), keepdim=True)
    means = _adaptive_average(widen(input), size).to(input.dtype)
    return means.contiguous(memory_format=_image_format(input, rank))


def _adaptive_sizes(name: str, rank: int, input: Tensor, output_size: Any) -> list[int]:
    sizes = list(output_size) if isinstance(output_size, Sequence) else [output_size] * rank
    if input.ndim <= rank:
        raise (ValueError if rank > 1 else RuntimeError)(
            f"{name}: the input needs channels and {rank} more dimensions, got {tuple(input.shape)}"
        )
    if len(sizes) != rank or any(size is not None and size < 0 for size in sizes):
        raise RuntimeError(f"{name}: output_size takes {rank} sizes, got {output_size}")
    own = input.shape[-rank:]
    return [old if new is None else new.__index__() for old, new in zip(own, sizes, strict=True)]


def _declare(rank: int) -> None:
    average_forms = FUNCTION | NN if rank == 1 else NN

    @composite(FUNCTION | NN, name=f"max_pool{rank}d")
    def max_pool(
        input: Tensor,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = (0,),
        dilation: Ints = (1,),
        ceil_mode: bool = False,
        return_indices: bool = False,
    ) -> Any:
        """The maximum of each window, and with `return_indices` also its flat position.

        `stride` defaults to `kernel_size`. `ceil_mode` keeps a last window that is cut short.
        """
        window = _pooling_window(
            f"max_pool{rank}d", rank, input, kernel_size, stride, padding, dilation, ceil_mode
        )
        recorded = input.requires_grad and thread_state().grad_enabled
        results = _max_pool(input, window, return_indices or recorded)
        return results if return_indices else results[0]

    @composite(average_forms, name=f"avg_pool{rank}d")
    def avg_pool(
        input: Tensor,
        kernel_size: Ints,
        stride: Ints | None = None,
        padding: Ints = (0,),
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> Tensor:
        """The mean of each window. Padding is zeros, which count unless told not to.

        `stride` defaults to `kernel_size`. `ceil_mode` keeps a last window that is cut short.
        """
        name = f"avg_pool{rank}d"
        window = _pooling_window(name, rank, input, kernel_size, stride, padding, (1,), ceil_mode)
        if divisor_override == 0:
            raise RuntimeError(f"{name}: divisor_override must not be 0")
        if input.dtype is not int64:
            check_floating(name, input)
        tiled = [
            taps * count for taps, count in zip(window.kernel, window.output_size, strict=True)
        ]
        if (
            (window.stride, window.input_size) == (window.kernel, tuple(tiled))
            and window.kernel[-1] > 2  # a convolution is faster only for small windows
            and not (any(window.padding) or divisor_override or input.dtype is int64)
        ):
            return _average_boxes(input, window.output_size)
        divisor = divisor_override or _window_sizes(input, window, count_include_pad)
        return _average(input, window, divisor)

    @composite(average_forms, name=f"adaptive_avg_pool{rank}d")
    def adaptive_avg_pool(input: Tensor, output_size: int | Sequence[int | None]) -> Tensor:
        """Average over windows chosen to give `output_size`, in which None keeps a size."""
        name = f"adaptive_avg_pool{rank}d"
        sizes = _adaptive_sizes(name, rank, input, output_size)
        if sizes == [1] * rank:
            return _average_boxes(input, sizes)
        check_rank(name, input, rank)
        check_floating(name, input)
        own = input.shape[-rank:]
        if 0 in own:
            raise RuntimeError(f"{name}: an input of shape {tuple(input.shape)} has no positions")
        if 0 in sizes or input.numel() == 0:
            return input[(..., *[slice(1)] * rank)].expand(*input.shape[:-rank], *sizes).clone()
        return _average_boxes(input, sizes)


for _rank in (1, 2, 3):
    _declare(_rank)
