"""Borders around a tensor. Amounts come in pairs (before, after), from the last dimension back."""

from __future__ import annotations

import numpy

from tinytensor._cext import layout, views
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Number
from tinytensor._types import contiguous_format
from tinytensor.devices.taps import Taps
from tinytensor.devices.windows import remembered
from tinytensor.operators._indices import as_item
from tinytensor.operators._resampling import _resample
from tinytensor.operators.declare import FUNCTION, NN, Ints, composite, primitive


def _borders(name: str, input: Tensor, pad: Ints) -> list[tuple[int, int, int]]:
    """Each padded dimension, with the amounts before and after it."""
    if len(pad) % 2 or len(pad) > 2 * input.ndim:
        raise RuntimeError(
            f"{name}: needs pairs of amounts for at most {input.ndim} dimensions, got {pad}"
        )
    return list(zip(range(input.ndim - 1, -1, -1), pad[::2], pad[1::2], strict=False))


def _cropped(name: str, input: Tensor, dim: int, before: int, after: int) -> Tensor:
    """`input` without what negative amounts remove."""
    start, length = max(-before, 0), input.shape[dim] + min(before, 0) + min(after, 0)
    if length < 0:
        raise RuntimeError(
            f"{name}: amounts {before} and {after} remove more than the {input.shape[dim]} entries "
            f"of dimension {dim}"
        )
    return input if length == input.shape[dim] else input.narrow(dim, start, length)


@primitive(FUNCTION)
def constant_pad_nd(input: Tensor, pad: Ints, value: Number = 0) -> Tensor:
    """`nn.functional.pad` in its constant mode."""
    borders, shape, kept = _borders("pad", input, pad), list(input.shape), input
    for dim, before, after in borders:
        kept = _cropped("pad", kept, dim, before, after)
        shape[dim] += before + after
    if max(pad, default=0) <= 0:
        return kept.clone()
    backend, filler = input._backend, as_item(value, input)
    inside = result = layout.allocate(backend, shape, input.dtype, layout.likely_format(input))
    for dim, before, after in reversed(borders):  # each element is written once
        lengths = (max(before, 0), kept.shape[dim], max(after, 0))
        first, inside, last = views.split(inside, dim, lengths)
        backend.copy(first, filler)
        backend.copy(last, filler)
    backend.copy(inside, kept)
    return result


constant_pad_nd.gradient(lambda grad, pad: constant_pad_nd(grad, [-amount for amount in pad]))


@remembered
def _border_taps(size: int, before: int, after: int, mode: str) -> Taps | None:
    """Which entry of the input each entry of one padded dimension shows."""
    first, kept = 0, size
    if mode == "circular":  # it wraps around what negative amounts leave
        first, kept = max(-before, 0), size + min(before, 0) + min(after, 0)
    most = {"reflect": size - 1, "circular": kept}.get(mode)
    if most is not None and max(before, after) > most:
        raise RuntimeError(
            f"pad: {mode} mode can add at most {most} to each side of a size of {size}, got "
            f"{before} and {after}"
        )
    if min(kept, size + before + after - (mode != "circular")) < 0:
        raise RuntimeError(f"pad: amounts {before} and {after} leave nothing of a size of {size}")
    if before == after == 0:
        return None
    places = numpy.arange(-before, size + after)[:, None]
    if mode == "reflect":
        places = size - 1 - abs(size - 1 - abs(places))
    elif mode == "circular":
        places = (places - first) % max(kept, 1) + first
    return Taps.from_rows(size, places, numpy.ones(1))


@composite(NN)
def pad(input: Tensor, pad: Ints, mode: str = "constant", value: Number | None = None) -> Tensor:
    """Add borders to the last dimensions, or with negative amounts remove them.

    `pad` is (left, right, top, bottom, ...). A border holds `value` in "constant" mode. The other
    modes continue `a b c` to the right as `b a` ("reflect"), `c c` ("replicate") or `a b`
    ("circular"), and pad every dimension but a first one or two.
    """
    if mode == "constant":
        return constant_pad_nd(input, pad, 0 if value is None else value)
    borders = _borders("pad", input, pad)
    if mode not in ("reflect", "replicate", "circular"):
        raise NotImplementedError(
            f"pad: the mode must be constant, reflect, replicate or circular, got {mode!r}"
        )
    if value:
        raise RuntimeError(f"pad: {mode} mode takes no value, got {value}")
    if not 1 <= len(borders) <= 3 or input.ndim - len(borders) not in (1, 2):
        raise NotImplementedError(
            f"pad: {mode} mode pads 1 to 3 dimensions that follow 1 or 2 others, got amounts {pad} "
            f"for shape {tuple(input.shape)}"
        )
    if mode != "circular" and 0 in input.shape[-len(borders) - 1 :]:
        raise RuntimeError(f"pad: in {mode} mode only a batch may be empty: {tuple(input.shape)}")
    taps = tuple([_border_taps(input.size(dim), *sides, mode) for dim, *sides in borders[::-1]])
    keeps_format = mode != "circular" and len(borders) > 1
    return _resample(input, taps, layout.likely_format(input) if keeps_format else contiguous_format)
