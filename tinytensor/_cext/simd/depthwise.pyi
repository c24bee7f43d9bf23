from tinytensor._tensor import Tensor
from tinytensor.devices.windows import Window

def convolve(
    unknown: str, input: Tensor, weight: Tensor, output: Tensor, bias: Tensor | None, window: Window
) -> None: ...
