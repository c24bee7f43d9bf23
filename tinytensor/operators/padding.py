"""Borders around a tensor. Amounts come in pairs (before, after), from the last dimension back."""

from __future__ import annotations

from tinytensor._cext import layout, views
from tinytensor._tensor import Tensor
from tinytensor._types import contiguous_format, memory_format
from tinytensor.devices.interface import Number
from tinytensor.operators._indices import as_item, positions
from tinytensor.operators._shapes import resized
from tinytensor.operators.declare import FUNCTION, NN, Ints, composite, fused, primitive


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


def _kept(size: int, before: int, after: int, mode: str) -> tuple[int, int]:
    """The first entry that a border may show, and how many. A circle closes after cropping."""
    if mode == "circular":
        return max(-before, 0), size + min(before, 0) + min(after, 0)
    return 0, size


def _check_border(size: int, before: int, after: int, mode: str) -> None:
    kept = _kept(size, before, after, mode)[1]
    if min(kept, size + before + after - (mode != "circular")) < 0:
        raise RuntimeError(f"pad: amounts {before} and {after} leave nothing of a size of {size}")
    most = kept - (mode == "reflect")
    if mode != "replicate" and max(before, after) > most:
        raise RuntimeError(
            f"pad: {mode} mode can add at most {most} to each side of a size of {size}, got "
            f"{before} and {after}"
        )


def _shown(like: Tensor, size: int, before: int, after: int, mode: str) -> Tensor:
    """Which entry of the input each entry of a padded dimension shows."""
    places = positions(like, size + before + after, -before)
    if mode == "reflect":
        return size - 1 - (size - 1 - places.abs()).abs()
    if mode == "replicate":
        return places.clamp(0, size - 1)
    first, kept = _kept(size, before, after, mode)
    return (places - first).remainder(max(kept, 1)) + first


@fused()
def _pad_from_inside(input: Tensor, pad: Ints, mode: str, format: memory_format) -> Tensor:
    for dim, before, after in _borders("pad", input, pad):
        input = input.index_select(dim, _shown(input, input.size(dim), before, after, mode))
    return input.contiguous(memory_format=format)


@fused()
def _fold_borders(grad: Tensor, pad: Ints, mode: str, format: memory_format) -> Tensor:
    """The transpose of `_pad_from_inside`: add each entry to the one that it shows."""
    for dim, before, after in _borders("pad", grad, pad):
        size = grad.size(dim) - before - after
        total = grad.new_zeros(resized(grad.shape, dim, size))
        grad = total.index_add_(dim, _shown(grad, size, before, after, mode), grad)
    return grad.contiguous(memory_format=format)


_pad_from_inside.gradient(lambda grad, pad, mode, format: _fold_borders(grad, pad, mode, format))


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
    for dim, before, after in borders:
        _check_border(input.size(dim), before, after, mode)
    keeps_format = mode != "circular" and len(borders) > 1
    format = layout.likely_format(input) if keeps_format else contiguous_format
    return _pad_from_inside(input, pad, mode, format)
