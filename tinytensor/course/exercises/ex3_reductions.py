"""Lesson 3: reductions and rounding.

To check your work: python -m tinytensor.course check . 3
"""

from typing import Any

from tinytensor import Tensor

Moments = tuple[int, Tensor, Tensor]


def pairwise_sum(values: list[Any]) -> Any:
    """3.1  Add one or more numbers in a balanced tree, ceil(log2(n)) additions deep.

    The check passes numbers that round as float32 does, and that have only + and -.
    """
    raise NotImplementedError


def kahan_sum(values: list[Any]) -> Any:
    """3.2  Add one or more such numbers from left to right, and carry the rounding error along.

    After `new = total + item`, the part of `item` that got in is `new - total`. What did not get
    in belongs with the next item.
    """
    raise NotImplementedError


def merge_moments(first: Moments, second: Moments) -> Moments:
    """3.3  Given the moments of two lists of numbers, those of both lists together.

    Moments are the count, the mean, and the sum of the squared distances from that mean. With this,
    threads can share a variance and read the data once. Stay in float32, and square nothing large.
    If you measure a list from a point `d` away from its mean, that sum grows by `count * d * d`.
    """
    raise NotImplementedError


def logsumexp(input: Tensor, dim: int) -> Tensor:
    """3.4  `log(sum(exp(input)))` along `dim`, for any finite values and for -inf.

    Build it from `amax`, `exp`, `sum` and `log`.
    """
    raise NotImplementedError


def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """3.5  The mean of `-log(softmax(logits)[i, targets[i]])` over the rows i, by your `logsumexp`.

    The check trains a model with it, from logits in the hundreds.
    """
    raise NotImplementedError
