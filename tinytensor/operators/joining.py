"""Joining tensors, and splitting one into views. Each is the gradient of the other."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from tinytensor._cext import joining, views
from tinytensor._cext.dtypes import int64
from tinytensor._cext.tensor import wrap_dim
from tinytensor._tensor import Tensor
from tinytensor._types import Size
from tinytensor.operators._shapes import one_spelling, resized
from tinytensor.operators.declare import FUNCTION, METHOD, Ints, composite, primitive, view
from tinytensor.operators.views import atleast_1d, atleast_2d, atleast_3d


@primitive(FUNCTION, aliases=["concat", "concatenate"])
def cat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Join tensors along a dimension that they have. Their other sizes must agree."""
    if not tensors:
        raise ValueError("cat: needs at least one tensor")
    return joining.concatenate("cat", tensors, dim)


@cat.joint_gradient("tensors")
def _(grad: Tensor, tensors_shape: Sequence[Size], dim: int, *, needs: list[bool]) -> list[Tensor]:
    if grad.shape == (0,):
        return [grad] * len(tensors_shape)
    lengths = [0 if shape == (0,) else shape[dim] for shape in tensors_shape]
    parts = zip(split_with_sizes(grad, lengths, dim), tensors_shape, strict=True)
    return [part.reshape(0) if shape == (0,) else part for part, shape in parts]


def _some(name: str, tensors: Sequence[Tensor]) -> Sequence[Tensor]:
    if not tensors:
        raise RuntimeError(f"{name}: needs at least one tensor")
    return tensors


@primitive(FUNCTION)
def stack(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Join tensors of one shape along a new dimension."""
    shape = tuple(_some("stack", tensors)[0].shape)
    dim = wrap_dim(dim, len(shape) + 1, "stack")
    joining.check_same_shape("stack", tensors)
    if dim == len(shape):
        return joining.concatenate("stack", tuple([views.unsqueeze(x, dim) for x in tensors]), dim)
    joined = joining.concatenate("stack", tensors, dim)
    return views.view(joined, resized(shape, dim, len(tensors), shape[dim]))


stack.joint_gradient("tensors")(lambda grad, dim, *, needs: grad.unbind(dim))


@composite(FUNCTION)
def hstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join vectors end to end, and anything larger along dimension 1."""
    tensors = atleast_1d(_some("hstack", tensors))
    return cat(tensors, 0 if tensors[0].ndim == 1 else 1)


@composite(FUNCTION, aliases=["row_stack"])
def vstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join along dimension 0, taking a vector as one row."""
    return cat(atleast_2d(_some("vstack", tensors)), 0)


@composite(FUNCTION)
def dstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join along dimension 2, after `atleast_3d`."""
    return cat(atleast_3d(_some("dstack", tensors)), 2)


@composite(FUNCTION)
def column_stack(tensors: Sequence[Tensor]) -> Tensor:
    """Join along dimension 1, taking a vector as one column."""
    tensors = _some("column_stack", tensors)
    return cat([x.reshape(x.numel(), 1) if x.ndim < 2 else x for x in tensors], 1)


# Splitting.


def _split_dim(name: str, input: Tensor, dim: int) -> tuple[int, int]:
    """`dim` counted from the front, and its size."""
    if input.ndim == 0:
        raise RuntimeError(f"{name}: a 0-d tensor cannot be split")
    dim = wrap_dim(dim, input.ndim, name)
    return dim, input.shape[dim]


def _zeros_for_unused(grads: list[Any], shapes: Iterator[Ints]) -> list[Tensor]:
    used = [grad for grad in grads if grad is not None]
    if len(used) == len(grads):
        return grads
    zero = used[0].new_zeros(())
    pairs = zip(grads, shapes, strict=False)
    return [zero.expand(shape) if grad is None else grad for grad, shape in pairs]


@view(outputs=-1)
def split_with_sizes(input: Tensor, split_sizes: Ints, dim: int = 0) -> tuple[Tensor, ...]:
    """Views of consecutive stretches along `dim`, whose lengths must add up to its size."""
    dim, size = _split_dim("split_with_sizes", input, dim)
    if sum(split_sizes) != size or min(split_sizes, default=0) < 0:
        raise RuntimeError(
            f"split_with_sizes: lengths {split_sizes} must not be negative, and must add up to "
            f"{size}, the size of dimension {dim}"
        )
    return views.split(input, dim, split_sizes)


@split_with_sizes.gradient
def join_pieces(grad: list[Any], input_shape: Size, split_sizes: Ints, dim: int) -> Tensor:
    shapes = (resized(input_shape, dim % len(input_shape), length) for length in split_sizes)
    return cat(_zeros_for_unused(grad, shapes), dim)


def _lengths(size: int, length: int) -> list[int]:
    """As many of `length` as fit in `size`, and then the rest."""
    whole, rest = divmod(size, length)
    return [length] * whole + [rest] * (rest > 0)


def _split(input: Tensor, sizes: Any, dim: int) -> tuple[Tensor, ...]:
    if isinstance(sizes, (tuple, list)):
        return split_with_sizes(input, sizes, dim)
    if not hasattr(sizes, "__index__"):
        raise TypeError(f"split: needs an int or a sequence of ints, got {type(sizes).__name__}")
    length, size = sizes.__index__(), _split_dim("split", input, dim)[1]
    if length < 0 or (length == 0 and size > 0):
        raise RuntimeError(f"split: cannot cut a size of {size} into lengths of {length}")
    return split_with_sizes(input, _lengths(size, length) if size else (0,), dim)


@composite(FUNCTION)
def split(tensor: Tensor, split_size_or_sections: int | Ints, dim: int = 0) -> tuple[Tensor, ...]:
    """Views along `dim` of the given lengths, or all of one length but for a shorter last."""
    return _split(tensor, split_size_or_sections, dim)


@composite(METHOD, name="split")
def split_method(input: Tensor, split_size: int | Ints, dim: int = 0) -> tuple[Tensor, ...]:
    """Views along `dim` of the given lengths, or all of one length but for a shorter last."""
    return _split(input, split_size, dim)


@composite()
def chunk(input: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    """At most `chunks` views along `dim`, of one length but for a shorter last."""
    size = _split_dim("chunk", input, dim)[1]
    if chunks <= 0:
        raise RuntimeError(f"chunk: the number of chunks must be positive, got {chunks}")
    return split_with_sizes(
        input, _lengths(size, -(-size // chunks)) if size else [0] * chunks, dim
    )


@view(outputs=-1)
def unbind(input: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    """A view of every entry along `dim`, each without that dimension."""
    if input.ndim == 0:
        raise IndexError("unbind: a 0-d tensor has no dimension to remove")
    dim = wrap_dim(dim, input.ndim, "unbind")
    pieces = [input] * input.shape[dim]  # fails at once if no memory could hold so many
    for index in range(len(pieces)):
        pieces[index] = views.select(input, dim, index)
    return tuple(pieces)


@unbind.gradient
def _(grad: list[Any], input_shape: Size, dim: int) -> Tensor:
    shape = resized(input_shape, dim % len(input_shape))
    return stack(_zeros_for_unused(grad, itertools.repeat(shape)), dim)


@composite(METHOD)
def __iter__(input: Tensor) -> Iterator[Tensor]:
    """The entries along dimension 0."""
    if input.ndim == 0:
        raise TypeError("iter: a 0-d tensor has no entries to iterate over")
    return iter(unbind(input))


def _cut(name: str, input: Tensor, cuts: Any, dim: int, evenly: bool = False) -> tuple[Tensor, ...]:
    dim, size = _split_dim(name, input, dim)
    if isinstance(cuts, Tensor):
        if cuts.dtype is not int64 or cuts.ndim > 1:
            raise RuntimeError(
                f"{name}: a tensor of cuts must be int64 with at most one dimension, got "
                f"{cuts.dtype._name} with {cuts.ndim}"
            )
        cuts = cuts.tolist()
    if not isinstance(cuts, (tuple, list)):
        (sections,) = Size([cuts])
        if not 0 < sections < 2**63 or (evenly and size % sections):
            raise RuntimeError(f"{name}: cannot cut a size of {size} into {sections} sections")
        each, longer = divmod(size, sections)
        cuts = [place * each + min(place, longer) for place in range(1, sections)]
    before = (slice(None),) * dim
    bounds = itertools.pairwise((0, *Size(cuts), size))
    return tuple(input[(*before, slice(start, stop))] for start, stop in bounds)


@composite()
def tensor_split(
    input: Tensor,
    indices_or_sections: Any = None,
    dim: int = 0,
    *,
    sections: int | None = None,
    indices: Ints | None = None,
    tensor_indices_or_sections: Tensor | None = None,
) -> tuple[Tensor, ...]:
    """Views along `dim`: a number of nearly equal sections, or those between given indices."""
    cuts = one_spelling(
        "tensor_split",
        indices_or_sections=indices_or_sections,
        sections=sections,
        indices=indices,
        tensor_indices_or_sections=tensor_indices_or_sections,
    )
    return _cut("tensor_split", input, cuts, dim)


def _declare_split(name: str, least_rank: int, dim: int, summary: str) -> None:
    def split_along(
        input: Tensor,
        indices_or_sections: Any = None,
        *,
        sections: int | None = None,
        indices: Ints | None = None,
    ) -> tuple[Tensor, ...]:
        if input.ndim < least_rank:
            raise RuntimeError(f"{name}: needs {least_rank} dimensions or more, got {input.ndim}")
        cuts = one_spelling(
            name, indices_or_sections=indices_or_sections, sections=sections, indices=indices
        )
        return _cut(name, input, cuts, min(dim, input.ndim - 1), evenly=True)

    split_along.__doc__ = f"`tensor_split` along {summary}. Sections must come out equal."
    composite(name=name)(split_along)


_declare_split("hsplit", 1, 1, "dimension 1, or along a vector")
_declare_split("vsplit", 2, 0, "dimension 0")
_declare_split("dsplit", 3, 2, "dimension 2")
