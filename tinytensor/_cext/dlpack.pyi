from collections.abc import Callable

from tinytensor._tensor import Tensor
from tinytensor.devices.interface import Backend

def lend(tensor: Tensor, versioned: bool, is_copy: bool, device: tuple[int, int]) -> object: ...
def borrow(capsule: object, find_backend: Callable[[int, int], Backend]) -> Tensor: ...
