"""Lesson 1: strides and views."""

from __future__ import annotations

from types import ModuleType

import tinytensor as tt
from tinytensor import Tensor
from tinytensor.course._checks import Rules, call, close, expect, same, shares_memory


def _geometry(tensor: Tensor) -> tuple[tuple[int, ...], tuple[int, ...], int]:
    return tuple(tensor.shape), tensor.stride(), tensor.storage_offset()


def check_row_major_strides(work: ModuleType) -> None:
    hint = "A stride is the product of the sizes after its dimension, so the last is 1."
    for shape in [(2, 3, 4), (5,), (7, 2), (3, 1, 5, 2), ()]:
        same(call(work.row_major_strides, shape), tt.empty(shape).stride(), hint)


def check_places(work: ModuleType) -> None:
    cube = tt.arange(24).view(2, 3, 4)  # each element is its own place
    for view, hint in [
        (cube[0], "The last index changes fastest."),
        (cube[1, 1:], "Every place starts from the offset."),
        (cube[0].t(), "Go in the order of the indices, and not of the storage."),
        (cube.permute(2, 0, 1)[1::2], "There may be any number of dimensions."),
        (cube[0, 0].expand(2, 4), "With a stride of 0, places repeat."),
        (cube[1, 1, 1], "A tensor with no dimensions has one element."),
        (cube[:, :0], "A tensor with a size of 0 has no elements."),
    ]:
        same(call(work.places, *_geometry(view)), view.flatten().tolist(), hint)


def check_sliced(work: ModuleType) -> None:
    matrix = tt.empty(5, 7)
    for view, dim, cut, hint in [
        (matrix, 1, slice(0, 4), "Only one size changes."),
        (matrix, 1, slice(2, 5), "The start moves the offset."),
        (matrix, 0, slice(2, 5), "The offset moves by the start times that dimension's stride."),
        (matrix, 1, slice(0, 6, 2), "The step multiplies the stride."),
        (matrix, 1, slice(0, 7, 3), "Round the size up: this slice has the items 0, 3 and 6."),
        (matrix, 0, slice(1, 5, 2), "The start counts in the old stride, not the new."),
        (matrix[1:].t(), 1, slice(-3, None), "Add to the offset that was there."),
        (matrix, 1, slice(4, 2), "A slice that stops before it starts has size 0."),
    ]:
        wanted = _geometry(view[(slice(None),) * dim + (cut,)])
        same(call(work.sliced, *_geometry(view), dim, cut), wanted, hint)


def check_windows(work: ModuleType) -> None:
    numbers = tt.arange(40.0)
    for signal, size, step, hint in [
        (numbers[:6], 3, 1, "The last window ends at the last element."),
        (numbers[:12], 4, 3, "Windows start `step` apart, and only whole ones count."),
        (numbers[5:15], 2, 2, "This signal does not start at the start of its storage."),
        (numbers[1::3], 4, 2, "This signal has a stride of its own, and both of yours need it."),
    ]:
        with Rules(without="unfold"):
            found = call(work.windows, signal, size, step)
        close(found, signal.unfold(0, size, step), hint)
        expect(shares_memory(found, signal), "the values are right, but they are a copy")


def check_split_heads(work: ModuleType) -> None:
    hint = "`view` keeps the order of the elements. Split the last dimension, and then move one."
    features = tt.arange(240.0).view(2, 5, 24)
    for input, heads in [(features, 3), (features[..., 8:16], 2)]:
        found = call(work.split_heads, input, heads)
        close(found, tt.stack(input.chunk(heads, 2), 1), hint)
        expect(shares_memory(found, input), "the values are right, but they are a copy")


def check_view_strides(work: ModuleType) -> None:
    block = tt.empty(4, 6, 4)
    views = [block, block[:, :, ::2], block[:, :4], block.transpose(0, 1), block[::2, :, :2]]
    for view in [*views, block[0, 0].expand(4, 6, 4)]:
        a, b, c = view.shape
        for shape in [(a * b, c), (a, b * c), (a * b * c,), (a, 2, b // 2, c), (c, b, a)]:
            try:
                wanted, hint = view.view(shape).stride(), "These strides give the same places."
            except RuntimeError:
                wanted, hint = None, "No strides give the same places in the same order."
            with Rules(without="view reshape"):
                found = call(work.view_strides, tuple(view.shape), view.stride(), shape)
            same(found, wanted, hint)
