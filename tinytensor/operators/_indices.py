"""What the indexing families share: checking an index, and calling gather and scatter with it."""

from __future__ import annotations

from tinytensor._cext import layout, views
from tinytensor._cext.dtypes import int32, int64
from tinytensor._cext.storage_only import refuse_arithmetic
from tinytensor._tensor import Tensor
from tinytensor._types import contiguous_format
from tinytensor.devices.interface import Operand
from tinytensor.operators._shapes import resized
from tinytensor.operators.declare import FUNCTIONS


def as_int64(name: str, index: Tensor, error: type[Exception] = RuntimeError) -> Tensor:
    if index.dtype is int64:
        return index
    if index.dtype is not int32:
        raise error(f"{name}: an index must be int64 or int32, got {index.dtype._name}")
    return index.to(int64)


def check_same_dtype(name: str, input: Tensor, source: Tensor) -> None:
    if source.dtype is not input.dtype:
        raise RuntimeError(
            f"{name}: cannot write {source.dtype._name} values to a {input.dtype._name} tensor; "
            "convert them with .to()"
        )


def as_vector(tensor: Tensor) -> Tensor:
    """A 0-d tensor as a vector of one element, and any other as it is. Not recorded."""
    return tensor if tensor.ndim else views.view(tensor, (1,))


def as_item(value: Operand, like: Tensor) -> Tensor:
    """A number, or a 0-d tensor from any device, with the dtype and the device of `like`."""
    if isinstance(value, Tensor):
        return value.to(like.device, like.dtype)
    return like.new_full((), value)


def positions(like: Tensor, count: int, start: int = 0, step: int = 1) -> Tensor:
    """An index of `count` evenly spaced places, on the device of `like`."""
    return FUNCTIONS["arange"](start, start + count * step, step, device=like.device)


def positions_along(like: Tensor, dim: int) -> Tensor:
    """Each element's own index along `dim`, in a shape that broadcasts to that of `like`."""
    return positions(like, like.size(dim)).view(resized((1,) * like.ndim, dim, like.size(dim)))


def row_major_copy(input: Tensor) -> Tensor:
    return input.clone(memory_format=contiguous_format)


def of_every_example(tensor: Tensor) -> Tensor:
    """For checks of values: the tensor, or under `vmap` the one that holds all the examples."""
    return getattr(tensor, "_innermost", tensor)


def require(condition: Tensor, message: str) -> None:
    """Raise RuntimeError unless every element is true, without making the host wait for a value."""
    try:
        condition._backend.check_indices(of_every_example(condition.all().to(int64)), 1, 2)
    except IndexError:
        raise RuntimeError(message) from None


def check_range(
    name: str, index: Tensor, low: int, high: int, kind: type[Exception] = IndexError
) -> None:
    try:
        index._backend.check_indices(of_every_example(index), low, high)
    except IndexError as error:
        raise kind(f"{name}: {error}") from None


def gather_slices(name: str, input: Tensor, dim: int, index: Tensor, wraps: bool = False) -> Tensor:
    """Whole slices of `input`, with the dimensions of `index` in place of `dim`. Not recorded."""
    result = layout.allocate(input._backend, resized(input.shape, dim, *index.shape), input.dtype)
    return gather_into(name, result, input, dim, index, wraps)


def gather_into(
    name: str, out: Tensor, input: Tensor, dim: int, index: Tensor, wraps: bool
) -> Tensor:
    """`gather_slices` into an `out` that has the right shape, and any strides."""
    size, target = input.shape[dim], out
    if out.numel() == 0:  # the back end would see no index, but a wrong one is still an error
        check_range(name, index, -size if wraps else 0, size)
        return out
    if index.ndim == 0:
        target = views.unsqueeze(out, dim)
    elif index.ndim > 1:  # the first dimension of the index walks `dim`, and the rest repeat it
        others = tuple(index.shape)[1:]
        input = views.replace_dims(input, dim + 1, dim + 1, others, (0,) * len(others))
    try:
        input._backend.gather(target, input, dim, views.lay_along(index, target.shape, dim), wraps)
    except IndexError as error:
        raise IndexError(f"{name}: {error}") from None
    return out


def scatter_slices(
    name: str,
    out: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    combine: str,
    wraps: bool = False,
) -> None:
    """The reverse of `gather_slices`, for an index that is a vector. `source` is broadcast."""
    if combine != "assign":
        refuse_arithmetic(name, out.dtype, always=True)
    shape, size = resized(out.shape, dim, index.numel()), out.shape[dim]
    if 0 in shape:
        check_range(name, index, -size if wraps else 0, size)
        return
    index, source = views.lay_along(index, shape, dim), views.expand(source, shape)
    try:
        out._backend.scatter(out, dim, index, source, combine, wraps)
    except IndexError as error:
        raise IndexError(f"{name}: {error}") from None
