from tinytensor._tensor import Tensor

def resample(
    output: Tensor, input: Tensor, dim: int, bounds: Tensor, sources: Tensor, weights: Tensor
) -> None: ...
