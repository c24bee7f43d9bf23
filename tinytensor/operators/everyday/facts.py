"""Questions about a tensor's form and memory."""

from __future__ import annotations

from collections.abc import Sequence

from tinytensor import _types
from tinytensor._tensor import Tensor
from tinytensor.operators.declare import FUNCTION, METHOD, composite


@composite(FUNCTION)
def is_inference(input: Tensor) -> bool:
    """Whether the tensor was made under `inference_mode`."""
    return input.is_inference()


@composite(FUNCTION)
def is_signed(input: Tensor) -> bool:
    """Whether the dtype can hold negative numbers."""
    return input.is_signed()


@composite(FUNCTION)
def get_device(input: Tensor) -> int:
    """The index of the tensor's device, or -1 if it has none."""
    return input.get_device()


@composite()
def is_distributed(input: Tensor) -> bool:
    """False: all of a tensor is on one device."""
    return False


@composite()
def is_same_size(input: Tensor, other: Tensor) -> bool:
    """Whether two tensors have one shape."""
    return input.shape == other.shape


@composite(METHOD)
def is_set_to(input: Tensor, tensor: Tensor) -> bool:
    """Whether two tensors have the same storage, offset, shape and strides."""
    return input.untyped_storage() is tensor.untyped_storage() and (
        (input.storage_offset(), input.shape, input.stride())
        == (tensor.storage_offset(), tensor.shape, tensor.stride())
    )


@composite(METHOD)
def dim_order(
    input: Tensor, *, ambiguity_check: bool | Sequence[_types.memory_format] = False
) -> tuple[int, ...]:
    """The dimensions in the order of memory, outermost first.

    With `ambiguity_check` it is an error if several orders fit; or, given memory formats, if
    several of those do.
    """
    sizes, strides = input.shape, input.stride()
    if ambiguity_check is not False:
        if ambiguity_check is True:
            is_clear = input.ndim < 2 or (1 not in sizes and len(set(strides)) == input.ndim)
        else:
            is_clear = sum(input.is_contiguous(memory_format=x) for x in ambiguity_check) < 2
        if not is_clear:
            raise RuntimeError(f"dim_order: strides {strides} of {sizes} fit several orders")
    if input.is_contiguous() and input.ndim not in (4, 5):
        return tuple(range(input.ndim))
    return tuple(sorted(range(input.ndim), key=lambda dim: (-strides[dim], -sizes[dim])))
