from tinytensor._tensor import Tensor

def matmul(
    out: Tensor,
    first: Tensor,
    second: Tensor,
    bias: Tensor | None = None,
    bias_by_row: bool = False,
) -> None: ...
