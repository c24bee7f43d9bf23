from tinytensor._tensor import Tensor

def run(
    out: Tensor,
    points: Tensor,
    others: Tensor,
    p: float,
    weights: Tensor | None = None,
    distances: Tensor | None = None,
) -> None: ...
