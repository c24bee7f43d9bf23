"""Convolution whose taps move: sampling at the moved taps, and then one matrix product."""

from __future__ import annotations

import tinytensor
from tinytensor._tensor import Tensor
from tinytensor.nn.functional import pad
from tinytensor.operators._indices import positions
from tinytensor.operators._operands import check_same_dtype
from tinytensor.operators._precision import check_floating, widen
from tinytensor.operators._windows import per_dimension
from tinytensor.operators.declare import HIDDEN, Ints, composite
from tinytensor.operators.sparse._kernels import _csr_times_dense

_NAME = "deform_conv2d"


def _neighbours(point: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """The two pixels around each point, in an image with a border of zeros, and their weights."""
    point = point.clamp(-2, size + 1)
    low = point.detach().floor()
    fraction, low = point - low, low.nan_to_num().long()
    places = tinytensor.stack([low + 1, low + 2], -1).clamp_(0, size + 1)
    return places, tinytensor.stack([1 - fraction, fraction], -1)


def _sample(input: Tensor, y: Tensor, x: Tensor, mask: Tensor | None) -> Tensor:
    """Points (batch, ..., groups) give a row of their group's channels each."""
    batch, channels, height, width = input.shape
    groups = y.size(-1)
    table = pad(input.unflatten(1, (groups, channels // groups)), (1, 1, 1, 1))
    table = table.permute(0, 1, 3, 4, 2).contiguous().flatten(0, 3)
    (rows, down), (columns, across) = _neighbours(y, height), _neighbours(x, width)
    planes = positions(input, batch * groups).view(batch, *[1] * (y.ndim - 2), groups, 1)
    ids = ((planes * (height + 2) + rows) * (width + 2)).unsqueeze(-1) + columns.unsqueeze(-2)
    down = down if mask is None else down * mask.unsqueeze(-1)
    weights = down.unsqueeze(-1) * across.unsqueeze(-2)
    bounds = positions(input, y.numel() + 1, step=4)
    return _csr_times_dense(bounds, ids.flatten(), weights.flatten(), table)


def _check_shapes(input: Tensor, offset: Tensor, weight: Tensor, bias: Tensor | None) -> None:
    shapes = f"got {tuple(input.shape)}, {tuple(offset.shape)} and {tuple(weight.shape)}"
    if not input.ndim == offset.ndim == weight.ndim == 4 or 0 in (*weight.shape, input.size(1)):
        raise RuntimeError(f"{_NAME}: needs a 4-d input, offset and weight with channels; {shapes}")
    channels, pair_of_taps = input.size(1), 2 * weight.shape[2:].numel()
    if channels % weight.size(1) or len(weight) % (channels // weight.size(1)):
        raise RuntimeError(f"{_NAME}: the input and the weight make no whole groups; {shapes}")
    groups, rest = divmod(offset.size(1), pair_of_taps)
    if rest or groups == 0 or channels % groups:
        raise RuntimeError(
            f"{_NAME}: the offset needs {pair_of_taps} channels for each of some equal groups of "
            f"the input's channels; {shapes}"
        )
    if bias is not None and bias.shape != weight.shape[:1]:
        raise RuntimeError(f"{_NAME}: needs a bias of ({len(weight)},), got {tuple(bias.shape)}")


@composite(HIDDEN)
def deform_conv2d(
    input: Tensor,
    offset: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = (1, 1),
    padding: Ints = (0, 0),
    dilation: Ints = (1, 1),
    mask: Tensor | None = None,
) -> Tensor:
    """`conv2d` in which each tap moves by an offset, and reads the input there bilinearly.

    `offset` is (batch, groups * taps * 2, height, width) at the result's size, with y before x.
    Each group moves an equal share of the input's channels. `mask` scales what each tap reads,
    and has half as many channels. Outside the input everything is 0.
    """
    check_floating(_NAME, input)
    _check_shapes(input, offset, weight, bias)
    stride = per_dimension(_NAME, "stride", stride, 2, 1)
    padding = per_dimension(_NAME, "padding", padding, 2, 0)
    dilation = per_dimension(_NAME, "dilation", dilation, 2, 1)
    dtype, batch, kernel = input.dtype, len(input), weight.shape[2:]
    input, offset, weight = widen(input), widen(offset), widen(weight)
    bias, mask = widen(bias), widen(mask)
    others = {"offset": offset, "weight": weight, "bias": bias, "mask": mask}
    check_same_dtype(_NAME, input, **{role: x for role, x in others.items() if x is not None})

    size, homes = [], []  # the result's size, and where each tap of each output is before it moves
    for axis, length in enumerate(input.shape[2:]):
        room = length + 2 * padding[axis] - dilation[axis] * (kernel[axis] - 1)
        if room < 1:
            raise RuntimeError(f"{_NAME}: the kernel is larger than the padded input")
        size.append((room - 1) // stride[axis] + 1)
        outputs = positions(input, size[axis], -padding[axis], stride[axis])
        homes.append(outputs[:, None] + positions(input, kernel[axis], 0, dilation[axis]))
    for role, given, channels in (("offset", offset, 1), ("mask", mask, 2)):
        expected = (batch, offset.size(1) // channels, *size)
        if given is not None and given.shape != expected:
            raise RuntimeError(f"{_NAME}: the {role} must be {expected}, got {tuple(given.shape)}")

    def by_output(maps: Tensor) -> Tensor:
        """As (batch, output row, output column, tap row, tap column, group)."""
        return maps.unflatten(1, (-1, *kernel)).permute(0, 4, 5, 2, 3, 1).contiguous()

    y = by_output(offset[:, 0::2]) + homes[0].view(size[0], 1, kernel[0], 1, 1)
    x = by_output(offset[:, 1::2]) + homes[1].view(size[1], 1, kernel[1], 1)
    samples = _sample(input, y, x, None if mask is None else by_output(mask))
    groups = input.size(1) // weight.size(1)
    samples = samples.view(batch * size[0] * size[1], kernel.numel(), groups, weight.size(1))
    filters = weight.unflatten(0, (groups, -1)).permute(0, 1, 3, 4, 2).flatten(2)
    result = samples.permute(2, 0, 1, 3).flatten(2) @ filters.mT
    result = result.permute(1, 0, 2).reshape(batch, *size, len(weight))
    result = result if bias is None else result + bias
    return result.permute(0, 3, 1, 2).contiguous().to(dtype)
