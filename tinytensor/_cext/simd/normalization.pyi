from tinytensor._tensor import Tensor

LAYER_ROWS_PER_SUM: int

def overflowed(variance: Tensor) -> bool: ...
def normalize(
    kind: str,
    out: Tensor,
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    eps: float,
    *,
    own_statistics: bool = True,
    gradients: tuple[Tensor, Tensor | None, Tensor | None] | None = None,
) -> None: ...
