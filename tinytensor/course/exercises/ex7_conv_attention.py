"""Lesson 7: convolution and attention.

To check your work: python -m tinytensor.course check . 7
"""

from typing import Any

from tinytensor import Tensor

Pair = tuple[int, int]


def patches(images: Tensor, kernel: Pair, stride: Pair) -> Tensor:
    """7.1  A view of (batch, channels, height, width) with the shape

        (batch, channels, kernel height, kernel width, output height, output width)

    in which `[n, c, i, j, y, x]` is `images[n, c, y * stride[0] + i, x * stride[1] + j]`.
    Use `as_strided`. The images may have any strides.
    """
    raise NotImplementedError


def conv2d(images: Tensor, weight: Tensor, bias: Tensor | None, stride: Pair, pad: Pair) -> Tensor:
    """7.2  A convolution, as one matrix product with your `patches`.

    `weight` is (filters, channels, kernel height, kernel width). `pad` is the number of rows of
    zeros above and below, and of columns left and right; `nn.functional.pad` may add them. Write no
    gradient: the tape has it already.

    7.3 has no code of its own: it makes this the kernel behind `nn.Conv2d`, and trains a network.
    """
    raise NotImplementedError


def attention(query: Tensor, key: Tensor, value: Tensor, causal: bool, scale: float) -> Tensor:
    """7.4  `softmax(query @ key.mT * scale) @ value`.

    The shapes are (..., L, E), (..., S, E) and (..., S, V).
    If `causal`, query i sees only the keys from 0 to i.
    """
    raise NotImplementedError


def tiled_attention(
    query: Tensor, key: Tensor, value: Tensor, causal: bool, scale: float, block: int
) -> Tensor:
    """7.5  The same result, from `block` keys at a time, so that no tensor has L * S elements.

    For each query keep the highest score so far, the sum of exp(score - highest), and the sum of
    the values under those same weights. When the highest score rises, rescale both sums.
    """
    raise NotImplementedError


def attention_kernel(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, causal: bool, scale: float
) -> Any:
    """7.6  Your `tiled_attention` as a back end's kernel. The check trains a model with it.

    Return the pair (output, None); the None says that you leave no notes for a backward kernel.
    You have no code for a `mask`, so decline any call that has one.
    """
    raise NotImplementedError
