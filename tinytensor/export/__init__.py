"""`Dim`, which names a size that may vary in `onnx.export`'s `dynamic_shapes`."""

from tinytensor._lazy import offer as _offer
from tinytensor.export.dynamic_shapes import Dim, dims

__all__ = ["Dim", "dims"]

_offer(globals())
