from typing import Any

from tinytensor._tensor import Tensor

Formula: Any  # an enum, whose members are named after the fused operators

def run(
    formula: int, result: Tensor, tensors: tuple[Tensor, ...], constants: tuple[float, ...]
) -> None: ...
