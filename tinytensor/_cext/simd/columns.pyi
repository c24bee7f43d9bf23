from tinytensor._tensor import Tensor

ROWS_PER_SUM: int

def partial_sums(out: Tensor, x: Tensor, center: Tensor, other: Tensor | None) -> None: ...
def combine(
    out: Tensor,
    x: Tensor,
    center: Tensor,
    x_scale: Tensor,
    offset: Tensor,
    other: Tensor | None = None,
    other_scale: Tensor | None = None,
) -> None: ...
