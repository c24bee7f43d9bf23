"""What carries tensors between the ranks of a group: MPI for host memory, or a device's own."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from tinytensor._cext.dtypes import DType
from tinytensor._tensor import Tensor

IsDone = Callable[[], bool]  # never blocks, and raises if the transfer has failed
Parcels = Sequence[tuple[int, Tensor]]  # a peer's rank, and what goes to it or comes from it


class Communicator(ABC):
    """Each method starts a transfer and returns. All ranks call them in one order.

    Tensors are contiguous, 1-d and real, and the caller keeps them alive until the transfer is
    done. An `op` is "sum", "product", "min", "max", "band", "bor" or "bxor".
    """

    @abstractmethod
    def broadcast(self, tensor: Tensor, root: int) -> IsDone:
        """Copy the tensor of `root` over those of the others."""

    @abstractmethod
    def all_reduce(self, tensor: Tensor, op: str) -> IsDone:
        """Combine the tensors of all ranks, in place."""

    @abstractmethod
    def reduce(self, tensor: Tensor, op: str, root: int) -> IsDone:
        """As `all_reduce`, but only the tensor of `root` changes."""

    @abstractmethod
    def all_gather(self, out: Tensor) -> IsDone:
        """`out` has an equal part for each rank. This one's is filled; fetch the others."""

    @abstractmethod
    def reduce_scatter(self, out: Tensor, input: Tensor, op: str) -> IsDone:
        """Combine the inputs, and give each rank its own equal part of the result."""

    @abstractmethod
    def exchange(self, sends: Parcels, receives: Parcels) -> IsDone:
        """Send to and receive from other ranks, all at once."""

    def can_reduce(self, dtype: DType, op: str) -> bool:
        """If not, such a reduction goes through the host."""
        return True

    def close(self) -> None:  # noqa: B027
        """Free its resources without waiting for other ranks."""


def together(transfers: Sequence[IsDone]) -> IsDone:
    """Several transfers as one."""
    left = list(transfers)

    def is_done() -> bool:
        left[:] = [transfer for transfer in left if not transfer()]
        return not left

    return is_done
