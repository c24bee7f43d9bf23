"""Batches of tensors whose sizes differ, kept without padding."""

from tinytensor._lazy import offer as _offer
from tinytensor.nested import _dimensions, _elementwise, _indexing, _layers, _reductions  # noqa: F401
from tinytensor.nested._creation import (
    as_nested_tensor,
    masked_select,
    narrow,
    nested_tensor,
    nested_tensor_from_jagged,
    to_padded_tensor,
)

__all__ = [
    "as_nested_tensor",
    "masked_select",
    "narrow",
    "nested_tensor",
    "nested_tensor_from_jagged",
    "to_padded_tensor",
]

_offer(globals())
