"""The Tensor class. Its state is in the compiled base, and the operators attach its methods."""

from __future__ import annotations

from typing import Any

from tinytensor._cext.tensor import TensorBase, install_tensor_class


class Tensor(TensorBase):
    """A strided view of typed elements on one device, which can record how it was computed."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Tensor:
        raise TypeError("Tensor: make one with tinytensor.tensor or a factory such as zeros")

    __hash__ = object.__hash__


install_tensor_class(Tensor)
