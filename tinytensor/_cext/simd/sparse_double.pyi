from tinytensor._tensor import Tensor

def by_rows(
    out: Tensor,
    starts: Tensor,
    columns: Tensor,
    values: Tensor,
    dense: Tensor,
    sign: int = 0,
    winners: Tensor | None = None,
) -> bool: ...
def by_entries(
    out: Tensor, rows: Tensor, columns: Tensor, values: Tensor, dense: Tensor
) -> bool: ...
def sample(out: Tensor, rows: Tensor, columns: Tensor, left: Tensor, right: Tensor) -> bool: ...
