"""The meta back end: tensors with a shape and a dtype, and no memory."""

from __future__ import annotations

from typing import Any

from tinytensor._cext.storage import Storage, wrap_memory
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import INTERFACE_VERSION, Backend


class MetaBackend(Backend):
    """The caller has worked out the form of every result, so almost nothing is left to do."""

    interface_version = INTERFACE_VERSION

    def allocate(self, nbytes: int) -> Storage:
        return wrap_memory(self, 0, nbytes, None)

    def download(self, out: Tensor, source: Tensor) -> None:
        raise NotImplementedError("a meta tensor has no values to read")

    def nonzero(self, input: Tensor) -> Tensor:
        raise NotImplementedError(
            "nonzero: its shape depends on values, and a meta tensor has none"
        )

    def _write_nothing(self, *args: Any, **kwargs: Any) -> None:
        """There is no memory to write to."""

    upload = copy = map = reduce = arg_reduce = scan = sort = _write_nothing
    check_indices = gather = scatter = arange = random = matmul = routine = _write_nothing
