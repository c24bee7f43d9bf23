from typing import Any

from tinytensor._tensor import Tensor

Formula: Any  # an enum

def run(formula: int, *operands: Tensor) -> None: ...
