"""Lesson 2: broadcasting and the loop planner.

To check your work: python -m tinytensor.course check . 2
"""

from tinytensor import Tensor

Ints = tuple[int, ...]


def broadcast_shape(first: Ints, second: Ints) -> Ints:
    """2.1  The shape of `a + b`, given those of `a` and `b`. Raise ValueError if they do not fit.

    >>> broadcast_shape((5, 1, 3), (4, 1))
    (5, 4, 3)
    """
    raise NotImplementedError


def broadcast_strides(shape: Ints, strides: Ints, target: Ints) -> Ints:
    """2.2  Strides that read a tensor as if it had the shape `target`, to which it broadcasts.

    Give 0 to every dimension that the tensor lacks, or in which it has size 1.

    >>> broadcast_strides((4, 1), (1, 1), (5, 4, 3))
    (0, 1, 0)
    """
    raise NotImplementedError


def simplify(sizes: Ints, operands: list[Ints]) -> tuple[Ints, list[Ints]]:
    """2.3  The fewest nested loops that visit the same elements. `operands` holds strides.

    Drop the dimensions of size 1, sort the rest so that the first operand's strides fall, and merge
    neighbours wherever every operand allows it. The first operand is the result, so its strides
    differ and none is 0. Unlike in the library's `Plan`, the outermost dimension comes first.

    >>> simplify((4, 5, 6), [(30, 6, 1), (0, 0, 1)])
    ((20, 6), [(6, 1), (0, 1)])
    """
    raise NotImplementedError


def unbroadcast(grad: Tensor, shape: Ints) -> Tensor:
    """2.4  A tensor of `shape`, in which each element is the sum of those it was broadcast to.

    This is `grad.sum_to_size(shape)`, which you may not use. You will need it in lesson 4.
    """
    raise NotImplementedError


def squared_distances(points: Tensor, centres: Tensor) -> Tensor:
    """2.5  From (n, d) and (m, d), the (n, m) squared distances, none of them negative.

    No tensor on the way may hold n * m * d elements, and `cdist` is not allowed.
    Multiply out (p - c) ** 2, and let a matrix product and broadcasting do the rest.
    """
    raise NotImplementedError
