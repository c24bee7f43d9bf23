from tinytensor._tensor import Tensor

def grid_sample(
    output: Tensor,
    input: Tensor,
    grid: Tensor,
    mode: str,
    padding: str,
    align_corners: bool,
    gradients: tuple[Tensor | None, Tensor | None] | None = None,
) -> None: ...
