from tinytensor._tensor import Tensor

def softmax(out: Tensor, input: Tensor, logarithm: bool) -> None: ...
def softmax_backward(out: Tensor, grad: Tensor, result: Tensor, logarithm: bool) -> None: ...
def cross_entropy(
    out: Tensor,
    logits: Tensor,
    target: Tensor,
    ignored: int,
    statistics: Tensor,
    grad: Tensor | None = None,
) -> None: ...
