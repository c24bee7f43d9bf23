from tinytensor._tensor import Tensor

def add_up(
    sums: Tensor,
    table: Tensor,
    ids: Tensor,
    bounds: Tensor,
    scales: Tensor | None,
    skipped: int,
    backward: bool,
) -> None: ...
def find_winners(
    winners: Tensor, table: Tensor, ids: Tensor, bounds: Tensor, skipped: int
) -> None: ...
