from tinytensor._tensor import Tensor
from tinytensor.devices.grid import Grid

def multiply(
    out: Tensor,
    windows: Tensor,
    zero_point: int,
    scale: float,
    packed: Tensor,
    totals: Tensor,
    scales: Tensor | None,
    bias: Tensor | None,
    depthwise: bool,
    grid: Grid | None,
    portable: bool = False,
) -> None: ...
