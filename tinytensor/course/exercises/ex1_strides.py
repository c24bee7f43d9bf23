"""Lesson 1: strides and views.

Replace each `raise NotImplementedError` with your own code, and then run

    python -m tinytensor.course check . 1
"""

from tinytensor import Tensor

Ints = tuple[int, ...]


def row_major_strides(shape: Ints) -> Ints:
    """1.1  The strides of a new tensor of this shape. No size is 0.

    >>> row_major_strides((2, 3, 4))
    (12, 4, 1)
    """
    raise NotImplementedError


def places(shape: Ints, strides: Ints, offset: int) -> list[int]:
    """1.2  Where each element lies in the storage, with the last index changing fastest.

    >>> places((2, 3), (1, 2), 10)
    [10, 12, 14, 11, 13, 15]
    """
    raise NotImplementedError


def sliced(shape: Ints, strides: Ints, offset: int, dim: int, cut: slice) -> tuple[Ints, Ints, int]:
    """1.3  The shape, strides and offset after slicing one dimension. The step is positive.

    `cut.indices(size)` gives a start, a stop and a step with no None and nothing negative.

    >>> sliced((4, 6), (6, 1), 0, 1, slice(1, None, 2))  # x[:, 1::2]
    ((4, 3), (6, 2), 1)
    """
    raise NotImplementedError


def windows(signal: Tensor, size: int, step: int) -> Tensor:
    """1.4  A view of a 1-d tensor, in which row `i` is `signal[i * step : i * step + size]`.

    It has every whole window. Use `as_strided`, and remember that `signal` may be a view itself.
    """
    raise NotImplementedError


def split_heads(input: Tensor, heads: int) -> Tensor:
    """1.5  See (batch, length, heads * width) as (batch, heads, length, width), with no copy.

    Head `h` gets the features from `h * width` up to `(h + 1) * width` of every position.
    """
    raise NotImplementedError


def view_strides(shape: Ints, strides: Ints, new_shape: Ints) -> Ints | None:
    """1.6  (Harder.) The strides that `view(new_shape)` gives, or None if it needs a copy.

    Both shapes hold equally many elements, and every size is at least 2. It may be slow: a view
    is right if its `places` are the same as before, and those leave only one choice of strides.

    >>> view_strides((4, 6), (12, 1), (2, 2, 6))
    (24, 12, 1)
    """
    raise NotImplementedError
