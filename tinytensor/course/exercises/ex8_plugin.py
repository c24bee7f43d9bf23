"""Lesson 8: a back end for the card in ex8_card.py. Each method needs those before it.

    python -m tinytensor.course check . 8

The check registers this class as the device "card". 8.7 has no code of its own: it moves a model
to your device and trains it there.
"""

# ruff: noqa: F401 (you will need these imports)

import ex8_card as card
import numpy as np

import tinytensor as tt
from tinytensor import Tensor
from tinytensor.devices import OutOfMemoryError, wrap_memory
from tinytensor.devices.reference.maps import MAPS

Operand = Tensor | bool | int | float | complex


class CardBackend(card.BorrowingBackend):
    interface_version = 1

    def allocate(self, nbytes: int) -> tt.UntypedStorage:
        """8.1  `wrap_memory(self, address, nbytes, owner)` around a new `card.Block`.

        The storage keeps `owner` alive. If the card is full, raise `OutOfMemoryError`.
        """
        raise NotImplementedError

    def as_array(self, tensor: Tensor) -> np.ndarray:
        """8.2  A tensor's own memory, by `card.array`. It starts at `tensor.data_ptr()`."""
        raise NotImplementedError

    def upload(self, out: Tensor, source: Tensor) -> None:
        """8.3  From the cpu to the card. `tensor.detach().numpy()` is a cpu tensor's memory."""
        raise NotImplementedError

    def download(self, out: Tensor, source: Tensor) -> None:
        """8.3  From the card to the cpu."""
        raise NotImplementedError

    def copy(self, out: Tensor, source: Operand) -> None:
        """8.3  Within the card: broadcast a tensor or a number to `out`, in the dtype of `out`."""
        raise NotImplementedError

    def map(self, name: str, out: Tensor, operands: tuple[Operand, ...], dtype: tt.dtype) -> None:
        """8.4  Make each operand an array of `dtype`, and store `MAPS[name](*arrays)` in `out`."""
        raise NotImplementedError

    def reduce(self, name: str, out: Tensor, input: Tensor) -> None:
        """8.5  The "sum", "prod", "max" or "min" along each dimension where `out` has size 1.

        `out` has the rank of `input`. Remember lesson 3: a long float32 sum must keep its digits.
        """
        raise NotImplementedError

    def matmul(self, out: Tensor, first: Tensor, second: Tensor) -> None:
        """8.6  (..., m, k) times (..., k, n)."""
        raise NotImplementedError
