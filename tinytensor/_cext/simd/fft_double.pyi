from tinytensor._tensor import Tensor

LARGEST_RADIX: int

def run(
    out: Tensor,
    input: Tensor,
    dim: int,
    places: Tensor,
    radices: Tensor,
    roots: Tensor,
    inverse: bool,
    scale: float,
) -> None: ...
