"""Borders around a tensor. Amounts come in pairs (before, after), from the last dimension back."""

from __future__ import annotations

from tinytensor._cext import layout, views
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Number
from tinytensor.operators._indices import as_item, positions
from tinytensor.operators.declare import FUNCTION, NN, Ints, composite, primitive
from tinytensor.operators.joining import cat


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


def _pad_from_inside(input: Tensor, dim: int, before: int, after: int, mode: str) -> Tensor:
    """Pad one dimension, by working out which entry of the input each new entry shows."""
    if mode == "circular":
        input, before, after = (
            _cropped("pad", input, dim, before, after),
            max(before, 0),
            max(after, 0),
        )
    size = input.shape[dim]
    most = {"reflect": size - 1, "circular": size}.get(mode)
    if most is not None and max(before, after) > most:
        raise RuntimeError(
            f"pad: {mode} mode can add at most {most} to each side of dimension {dim}, got "
            f"{before} and {after}"
        )
    if size + before + after < (mode != "circular"):
        raise RuntimeError(f"pad: amounts {before} and {after} leave nothing of a size of {size}")
    places = positions(input, size + before + after, -before)
    if mode == "reflect":
        places = size - 1 - (size - 1 - places.abs()).abs()
    elif mode == "replicate":
        places = places.clamp(0, size - 1)
    elif size:
        places = places.remainder(size)
    if min(before, after) < 0:
        return input.index_select(dim, places)
    first, _, last = places.split((before, size, after))  # the middle is quicker to copy whole
    return cat([input.index_select(dim, first), input, input.index_select(dim, last)], dim)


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
    result = input
    for dim, before, after in borders:
        result = _pad_from_inside(result, dim, before, after, mode)
    if mode == "circular" or len(borders) == 1:
        return result
    return result.contiguous(memory_format=layout.likely_format(input))
