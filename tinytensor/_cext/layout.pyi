from collections.abc import Sequence

from tinytensor import _types
from tinytensor._cext.dtypes import DType
from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Backend

def allocate(
    backend: Backend,
    shape: Sequence[int],
    dtype: DType,
    memory_format: _types.memory_format | None = None,
) -> Tensor: ...
def allocate_like(
    model: Tensor, dtype: DType | None = None, backend: Backend | None = None
) -> Tensor: ...
def likely_format(tensor: Tensor) -> _types.memory_format: ...
def may_overlap_itself(tensor: Tensor) -> bool: ...
def is_dense(tensor: Tensor) -> bool: ...
def may_overlap(first: Tensor, second: Tensor) -> bool: ...
