from tinytensor._tensor import Tensor

def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    causal: bool,
    scale: float,
    output: Tensor,
    statistics: Tensor,
    *gradients: Tensor,
) -> None: ...
