from tinytensor._tensor import Tensor

def multiply(
    rows: Tensor,
    lows: Tensor,
    highs: Tensor,
    values: Tensor,
    columns: Tensor,
    others: Tensor,
    width: int,
    cycles: float,
) -> tuple[Tensor, Tensor] | None: ...
