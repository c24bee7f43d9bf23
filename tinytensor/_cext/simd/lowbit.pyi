from tinytensor._tensor import Tensor

def linear(
    out: Tensor,
    input: Tensor,
    bias: Tensor | None,
    codes: Tensor,
    scales: Tensor,
    zero_points: Tensor | None,
    group_size: int,
) -> None: ...
def expand(
    out: Tensor, codes: Tensor, scales: Tensor, zero_points: Tensor | None, group_size: int
) -> None: ...
