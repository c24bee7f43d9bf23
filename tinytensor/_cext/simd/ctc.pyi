from tinytensor._tensor import Tensor

def history_width(states: int) -> int: ...
def run(
    log_probs: Tensor,
    labels: Tensor,
    input_lengths: Tensor,
    target_lengths: Tensor,
    losses: Tensor,
    history: Tensor,
    grad: Tensor | None = None,
    result: Tensor | None = None,
) -> None: ...
