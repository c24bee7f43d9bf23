from tinytensor._tensor import Tensor
from tinytensor.devices.windows import Window

def max_pool(
    input: Tensor,
    output: Tensor,
    indices: Tensor | None,
    window: Window,
    channels_last: bool,
    backward: bool,
) -> None: ...
