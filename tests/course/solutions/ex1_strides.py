import itertools
import math


def row_major_strides(shape):
    return tuple(math.prod(shape[dim + 1 :]) for dim in range(len(shape)))


def places(shape, strides, offset):
    indices = itertools.product(*map(range, shape))
    return [offset + sum(i * s for i, s in zip(index, strides, strict=True)) for index in indices]


def sliced(shape, strides, offset, dim, cut):
    start, stop, step = cut.indices(shape[dim])
    shape, strides = list(shape), list(strides)
    offset += start * strides[dim]
    shape[dim] = len(range(start, stop, step))
    strides[dim] *= step
    return tuple(shape), tuple(strides), offset


def windows(signal, size, step):
    count = (len(signal) - size) // step + 1
    stride = signal.stride(0)
    return signal.as_strided((count, size), (step * stride, stride), signal.storage_offset())


def split_heads(input, heads):
    batch, length, _ = input.shape
    return input.view(batch, length, heads, -1).transpose(1, 2)


def view_strides(shape, strides, new_shape):
    wanted = places(shape, strides, 0)
    # One step along a new dimension leads to the element whose number is the row-major stride.
    guess = tuple(wanted[number] for number in row_major_strides(new_shape))
    return guess if places(new_shape, guess, 0) == wanted else None
