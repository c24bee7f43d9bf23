from tinytensor._tensor import Tensor

def run(
    name: str, values: Tensor | None, indices: Tensor | None, input: Tensor, dim: int, rank: int = 0
) -> None: ...
