from tinytensor._tensor import Tensor

def find_output(
    input: Tensor,
    weight: Tensor,
    output: Tensor,
    bias: Tensor | None,
    padding: tuple[int, ...],
    flipped: bool,
) -> bool: ...
def count_splits(tiles: int, channels: int, filters: int) -> int: ...
def find_weight(input: Tensor, parts: Tensor, output: Tensor, padding: tuple[int, ...]) -> bool: ...
