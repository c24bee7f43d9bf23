"""Tools for testing programs that use tensors."""

from tinytensor.testing._comparison import assert_allclose, assert_close
from tinytensor.testing._creation import make_tensor

__all__ = ["assert_allclose", "assert_close", "make_tensor"]
